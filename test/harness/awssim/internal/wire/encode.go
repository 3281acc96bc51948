package wire

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/aws/smithy-go"
)

// Encode returns the response that carries output, a pointer to one of the SDK's output structs.
func Encode(p Protocol, operation, requestID string, output any) (Response, error) {
	v := reflect.ValueOf(output).Elem()
	r := newResponse(p, http.StatusOK, requestID)
	var (
		w   xmlWriter
		err error
	)
	switch p {
	case JSON, RestJSON:
		r.Body, err = json.Marshal(jsonValue(v, nil))
	case EC2Query:
		w.open(operation + "Response")
		w.text("requestId", requestID)
		w.members(v, nil)
		w.close(operation + "Response")
		r.Body = w.Bytes()
	case Query:
		w.open(operation + "Response")
		w.element(operation+"Result", v, nil)
		w.open("ResponseMetadata")
		w.text("RequestId", requestID)
		w.close("ResponseMetadata")
		w.close(operation + "Response")
		r.Body = w.Bytes()
	case RestXML:
		err = r.restXML(v)
	}
	return r, err
}

// EncodeError returns the response that carries an error.
func EncodeError(p Protocol, requestID string, status int, code, message string) Response {
	r := newResponse(p, status, requestID)
	var detail xmlWriter
	detail.text("Code", code)
	detail.text("Message", message)
	switch p {
	case JSON, RestJSON:
		r.Header.Set("X-Amzn-Errortype", code)
		r.Body, _ = json.Marshal(map[string]string{"__type": code, "message": message})
	case EC2Query:
		r.Body = fmt.Appendf(nil, "<Response><Errors><Error>%s</Error></Errors><RequestID>%s</RequestID></Response>", detail.Bytes(), requestID)
	case Query:
		r.Body = fmt.Appendf(nil, "<ErrorResponse><Error>%s</Error><RequestId>%s</RequestId></ErrorResponse>", detail.Bytes(), requestID)
	case RestXML:
		r.Body = fmt.Appendf(nil, "<Error>%s<RequestId>%s</RequestId></Error>", detail.Bytes(), requestID)
	}
	return r
}

func newResponse(p Protocol, status int, requestID string) Response {
	idHeader, contentType := "X-Amzn-Requestid", "text/xml"
	switch p {
	case JSON:
		contentType = "application/x-amz-json-1.1"
	case RestJSON:
		contentType = "application/json"
	case RestXML:
		idHeader, contentType = "X-Amz-Request-Id", "application/xml"
	case EC2Query, Query:
	}
	return Response{Status: status, Header: http.Header{idHeader: {requestID}, "Content-Type": {contentType}}}
}

func (r *Response) restXML(v reflect.Value) error {
	document := false
	for _, f := range fieldsOf(v.Type(), nil) {
		value := v.Field(f.index)
		document = document || f.inBody()
		switch {
		case absent(value):
		case f.header != "":
			r.Header.Set(f.header, formatScalar(value, http.TimeFormat))
		case f.headerPrefix != "":
			for key, text := range value.Seq2() {
				r.Header.Set(f.headerPrefix+key.String(), text.String())
			}
		case f.payload:
			stream, _ := reflect.TypeAssert[io.Reader](value)
			var err error
			if r.Body, err = io.ReadAll(stream); err != nil {
				return err
			}
		}
	}
	if document {
		var w xmlWriter
		w.element(xmlNameOf(schemaOf(v.Type()), v.Type().Name()), v, nil)
		r.Body = w.Bytes()
	}
	return nil
}

func jsonValue(v reflect.Value, schema *smithy.Schema) any {
	v = reflect.Indirect(v)
	if t, ok := reflect.TypeAssert[time.Time](v); ok {
		return float64(t.UnixMilli()) / 1000
	}
	switch {
	case v.Kind() == reflect.Struct:
		object := map[string]any{}
		for _, f := range fieldsOf(v.Type(), schema) {
			if value := v.Field(f.index); !absent(value) {
				object[f.name] = jsonValue(value, f.schema)
			}
		}
		return object
	case v.Kind() == reflect.Slice:
		list := make([]any, v.Len())
		for i := range list {
			list[i] = jsonValue(v.Index(i), schema.ListMember())
		}
		return list
	default:
		return v.Interface()
	}
}

// xmlWriter writes elements directly: an xml.Encoder would cost more than the
// rest of a call.
type xmlWriter struct{ bytes.Buffer }

func (w *xmlWriter) open(name string)  { w.WriteString("<" + name + ">") }
func (w *xmlWriter) close(name string) { w.WriteString("</" + name + ">") }

func (w *xmlWriter) text(name, text string) {
	w.open(name)
	if strings.ContainsAny(text, "<>&\r\n\t") {
		_ = xml.EscapeText(w, []byte(text)) // A buffer takes every write.
	} else {
		w.WriteString(text)
	}
	w.close(name)
}

func (w *xmlWriter) element(name string, v reflect.Value, schema *smithy.Schema) {
	v = reflect.Indirect(v)
	switch {
	case v.Kind() == reflect.Slice:
		w.open(name)
		w.items(xmlNameOf(schema.ListMember(), "member"), v, schema)
		w.close(name)
	case v.Kind() == reflect.Struct && v.Type() != timeType:
		w.open(name)
		w.members(v, schema)
		w.close(name)
	default:
		w.text(name, formatScalar(v, "2006-01-02T15:04:05.000Z"))
	}
}

func (w *xmlWriter) items(name string, list reflect.Value, schema *smithy.Schema) {
	for i := range list.Len() {
		w.element(name, list.Index(i), schema.ListMember())
	}
}

func (w *xmlWriter) members(v reflect.Value, schema *smithy.Schema) {
	for _, f := range fieldsOf(v.Type(), schema) {
		switch value := v.Field(f.index); {
		case absent(value) || !f.inBody():
		case f.flattened:
			w.items(f.xmlName, value, f.schema)
		default:
			w.element(f.xmlName, value, f.schema)
		}
	}
}
