package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"strconv"
	"strings"

	"github.com/aws/smithy-go"
)

// A Request is an HTTP request whose operation is known.
type Request struct {
	Header http.Header
	// Values is the form of a query protocol, or else the URL's query.
	Values url.Values
	// Labels are the parts of a REST path, by member name.
	Labels map[string]string
	Body   []byte
}

// Decode fills input, a pointer to one of the SDK's input structs.
func Decode(p Protocol, r *Request, input any) error {
	v := reflect.ValueOf(input).Elem()
	if p == EC2Query || p == Query {
		return formTree(r.Values).decode(p, v, nil, false)
	}
	// Members differ from fields only in case, which encoding/json ignores.
	if p != RestXML && len(r.Body) > 0 {
		if err := json.Unmarshal(r.Body, input); err != nil {
			return err
		}
	}
	if strings.Contains(r.Header.Get("Content-Encoding"), "aws-chunked") {
		if err := r.unchunk(); err != nil {
			return fmt.Errorf("cannot read the chunked body: %w", err)
		}
	}
	for _, f := range fieldsOf(v.Type(), nil) {
		if err := r.bind(f, v.Field(f.index)); err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
	}
	return nil
}

// bind fills a field that travels outside a JSON body.
func (r *Request) bind(f *field, v reflect.Value) error {
	switch {
	case f.label:
		return parseScalar(v, r.Labels[f.name])
	case f.header != "":
		return parseValues(v, r.Header[f.header])
	case f.query != "":
		return parseValues(v, r.Values[f.query])
	case f.headerPrefix != "":
		found := map[string]string{}
		for name, values := range r.Header {
			if key, ok := strings.CutPrefix(name, f.headerPrefix); ok {
				found[strings.ToLower(key)] = values[0]
			}
		}
		v.Set(reflect.ValueOf(found))
	case f.payload && v.Kind() == reflect.Interface:
		v.Set(reflect.ValueOf(bytes.NewReader(r.Body)))
	case f.payload:
		root, err := xmlTree(r.Body)
		if err != nil {
			return err
		}
		return root.decode(RestXML, v, f.schema, false)
	}
	return nil
}

func parseValues(v reflect.Value, values []string) error {
	if len(values) == 0 {
		return nil
	}
	if v.Kind() != reflect.Slice {
		return parseScalar(v, values[0])
	}
	v.Set(reflect.MakeSlice(v.Type(), len(values), len(values)))
	for i, value := range values {
		if err := parseScalar(v.Index(i), value); err != nil {
			return err
		}
	}
	return nil
}

// unchunk undoes S3's framing of a body whose checksum follows it.
func (r *Request) unchunk() error {
	var body bytes.Buffer
	in := bufio.NewReader(bytes.NewReader(r.Body))
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			return err
		}
		line, _, _ = strings.Cut(strings.TrimSpace(line), ";")
		if line == "" {
			continue
		}
		size, err := strconv.ParseInt(line, 16, 64)
		if err != nil {
			return err
		}
		if size == 0 {
			break
		}
		if _, err := io.CopyN(&body, in, size); err != nil {
			return err
		}
	}
	r.Body, r.Header = body.Bytes(), r.Header.Clone()
	for trailers := bufio.NewScanner(in); trailers.Scan(); {
		if name, value, ok := strings.Cut(trailers.Text(), ":"); ok {
			r.Header.Set(name, strings.TrimSpace(value))
		}
	}
	return nil
}

// A node is an XML element, or a step in the dotted names of a form.
type node struct {
	text     string
	children map[string]*node
	// next is the following XML element of the same name.
	next *node
}

func formTree(values url.Values) *node {
	root := &node{}
	for name, texts := range values {
		n := root
		for step := range strings.SplitSeq(name, ".") {
			if n.children[step] == nil {
				n.add(step, &node{})
			}
			n = n.children[step]
		}
		n.text = texts[0]
	}
	return root
}

func (n *node) add(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	last := n.children[name]
	if last == nil {
		n.children[name] = child
		return
	}
	for last.next != nil {
		last = last.next
	}
	last.next = child
}

func xmlTree(document []byte) (*node, error) {
	var open []*node
	for decoder := xml.NewDecoder(bytes.NewReader(document)); ; {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			open = append(open, &node{})
		case xml.CharData:
			if len(open) > 0 {
				open[len(open)-1].text += string(token)
			}
		case xml.EndElement:
			closed := open[len(open)-1]
			if open = open[:len(open)-1]; len(open) == 0 {
				return closed, nil
			}
			open[len(open)-1].add(token.Name.Local, closed)
		}
	}
}

func (n *node) decode(p Protocol, v reflect.Value, schema *smithy.Schema, flattened bool) error {
	v = allocate(v)
	switch {
	case v.Kind() == reflect.Slice:
		items := n.items(p, xmlNameOf(schema.ListMember(), "member"), flattened)
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		var errs error
		for i, item := range items {
			errs = errors.Join(errs, item.decode(p, v.Index(i), schema.ListMember(), false))
		}
		return errs
	case v.Kind() == reflect.Struct && v.Type() != timeType:
		for _, f := range fieldsOf(v.Type(), schema) {
			name := f.xmlName
			if p == EC2Query {
				name = f.ec2Name
			}
			if child := n.children[name]; child != nil {
				if err := child.decode(p, v.Field(f.index), f.schema, f.flattened); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
		}
		return nil
	default:
		return parseScalar(v, n.text)
	}
}

// items returns the members of the list at n.
func (n *node) items(p Protocol, wrapper string, flattened bool) []*node {
	if p != EC2Query && !flattened {
		n = n.children[wrapper]
	}
	var items []*node
	if p == RestXML {
		for ; n != nil; n = n.next {
			items = append(items, n)
		}
		return items
	}
	for i := 1; n != nil && n.children[strconv.Itoa(i)] != nil; i++ {
		items = append(items, n.children[strconv.Itoa(i)])
	}
	return items
}
