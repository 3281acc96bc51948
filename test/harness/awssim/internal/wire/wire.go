// Package wire is the server's side of AWS's protocols. It fills the SDK's
// input structs from requests and writes its output structs as responses, with
// the names and bindings that the SDK's schemas give. So every field of an
// operation crosses the wire, whether or not the simulator looks at it.
package wire

import (
	"cmp"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/traits"
)

// A Protocol is one of AWS's ways to put a call on HTTP.
type Protocol int

// The protocols, with the services that speak them.
const (
	EC2Query Protocol = iota // EC2
	Query                    // Auto Scaling, STS
	JSON                     // SSM
	RestJSON                 // EKS
	RestXML                  // S3
)

// A Response is an HTTP response held in memory.
type Response struct {
	Status int
	Header http.Header
	Body   []byte
}

// A field is a member of a structure, with its place in each protocol.
type field struct {
	index  int
	schema *smithy.Schema

	name, xmlName, ec2Name string
	flattened              bool

	header, headerPrefix, query string
	label, payload              bool
}

func (f *field) inBody() bool {
	return f.header == "" && f.headerPrefix == "" && f.query == "" && !f.label && !f.payload
}

var fieldsByType sync.Map

// fieldsOf pairs the fields of t with the members of schema. For an
// operation's input or output, schema is nil and the type is asked for it.
func fieldsOf(t reflect.Type, schema *smithy.Schema) []*field {
	if cached, ok := fieldsByType.Load(t); ok {
		fields, _ := cached.([]*field)
		return fields
	}
	if schema == nil {
		schema = schemaOf(t)
	}
	members := map[string]*smithy.Schema{}
	for name, member := range schema.Members() {
		members[capital(name)] = member
	}
	var fields []*field
	for i := range t.NumField() {
		if member, ok := members[t.Field(i).Name]; ok {
			fields = append(fields, newField(i, member))
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}

func newField(index int, member *smithy.Schema) *field {
	f := &field{index: index, schema: member, name: member.MemberName(), xmlName: xmlNameOf(member, member.MemberName())}
	f.ec2Name = capital(f.xmlName)
	if t, ok := smithy.SchemaTrait[*traits.EC2QueryName](member); ok {
		f.ec2Name = t.Name
	}
	if t, ok := smithy.SchemaTrait[*traits.HTTPHeader](member); ok {
		f.header = http.CanonicalHeaderKey(t.Name)
	}
	if t, ok := smithy.SchemaTrait[*traits.HTTPPrefixHeaders](member); ok {
		f.headerPrefix = http.CanonicalHeaderKey(t.Prefix)
	}
	if t, ok := smithy.SchemaTrait[*traits.HTTPQuery](member); ok {
		f.query = t.Name
	}
	_, f.flattened = smithy.SchemaTrait[*traits.XMLFlattened](member)
	_, f.label = smithy.SchemaTrait[*traits.HTTPLabel](member)
	_, f.payload = smithy.SchemaTrait[*traits.HTTPPayload](member)
	return f
}

func xmlNameOf(schema *smithy.Schema, fallback string) string {
	if t, ok := smithy.SchemaDirectTrait[*traits.XMLName](schema); ok {
		return cmp.Or(t.Name, fallback)
	}
	return fallback
}

func capital(name string) string {
	return strings.ToUpper(name[:1]) + name[1:]
}

// schemaProbe learns a structure's schema by having an empty one serialize itself.
type schemaProbe struct {
	smithy.ShapeSerializer

	schema *smithy.Schema
}

func (p *schemaProbe) WriteStruct(s *smithy.Schema) { p.schema = s }
func (p *schemaProbe) CloseStruct()                 {}

func schemaOf(t reflect.Type) *smithy.Schema {
	probe := &schemaProbe{}
	if empty, ok := reflect.TypeAssert[smithy.Serializable](reflect.New(t)); ok {
		empty.Serialize(probe)
	}
	if probe.schema == nil {
		return smithy.NewSchema(smithy.ShapeID{Name: t.Name()}, smithy.ShapeTypeStructure, 0)
	}
	return probe.schema
}

var timeType = reflect.TypeFor[time.Time]()

// absent reports whether v is left off the wire.
func absent(v reflect.Value) bool {
	return v.Kind() != reflect.Bool && !v.CanInt() && v.IsZero()
}

// allocate returns what v points to, which it creates, or v if it is no pointer.
func allocate(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	v.Set(reflect.New(v.Type().Elem()))
	return v.Elem()
}

func parseScalar(v reflect.Value, text string) error {
	v = allocate(v)
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		b, err := strconv.ParseBool(text)
		v.SetBool(b)
		return err
	case v.CanInt():
		n, err := strconv.ParseInt(text, 10, v.Type().Bits())
		v.SetInt(n)
		return err
	case v.CanFloat():
		f, err := strconv.ParseFloat(text, 64)
		v.SetFloat(f)
		return err
	case v.Type() == timeType:
		t, err := time.Parse(time.RFC3339, text)
		if err != nil {
			t, err = http.ParseTime(text)
		}
		v.Set(reflect.ValueOf(t))
		return err
	default:
		return fmt.Errorf("cannot read a %s from text", v.Type())
	}
	return nil
}

func formatScalar(v reflect.Value, timeLayout string) string {
	v = reflect.Indirect(v)
	if v.Kind() == reflect.String {
		return v.String()
	}
	if t, ok := reflect.TypeAssert[time.Time](v); ok {
		return t.UTC().Format(timeLayout)
	}
	return fmt.Sprint(v.Interface())
}
