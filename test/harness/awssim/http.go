package awssim

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"syscall"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim/internal/wire"
)

// ServeHTTP answers for every service at one endpoint. S3 must be called by path.
func (s *Sim) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response, err := s.serve(r)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // The caller may have gone.
}

// Do answers r in process, whatever its host. It makes s an HTTP client for the SDK.
func (s *Sim) Do(r *http.Request) (*http.Response, error) {
	response, err := s.serve(r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, &net.OpError{Op: "read", Net: "tcp", Err: syscall.ECONNRESET}
	}
	length, _ := strconv.ParseInt(response.Header.Get("Content-Length"), 10, 64) // serve has set it.
	return &http.Response{
		Status:        strconv.Itoa(response.Status) + " " + http.StatusText(response.Status),
		StatusCode:    response.Status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        response.Header,
		Body:          io.NopCloser(bytes.NewReader(response.Body)),
		ContentLength: length,
		Request:       r,
	}, nil
}

// serve returns an error if no answer is to be sent.
func (s *Sim) serve(r *http.Request) (wire.Response, error) {
	body, err := readBody(r)
	if err != nil {
		return wire.Response{}, err
	}
	signer := signerOf(r)
	response, err := s.answer(r, signer, body)
	if refusal, ok := errors.AsType[*Error](err); ok {
		response, err = wire.EncodeError(protocols[signer.service], s.requestID(), refusal.Status, refusal.Code, refusal.Message), nil
	}
	if err != nil {
		return wire.Response{}, err
	}
	switch {
	case r.Method == http.MethodHead:
		response.Body = nil
	case response.Header.Get("Content-Range") != "":
		response.Status = http.StatusPartialContent
	case r.Method == http.MethodDelete && signer.service == S3 && response.Status == http.StatusOK:
		response.Status = http.StatusNoContent
	}
	if response.Header.Get("Content-Length") == "" {
		response.Header.Set("Content-Length", strconv.Itoa(len(response.Body)))
	}
	return response, nil
}

func (s *Sim) answer(r *http.Request, signer signer, body []byte) (wire.Response, error) {
	op, encoded := route(signer.service, r, body)
	if op == nil {
		return wire.Response{}, notSimulated("this call to " + signer.service)
	}
	input := reflect.New(op.input).Interface()
	if err := wire.Decode(protocols[op.service], encoded, input); err != nil {
		return wire.Response{}, badRequest("SerializationException", "%v", err)
	}
	output, err := s.call(r.Context(), op, signer, input)
	if err != nil {
		return wire.Response{}, err
	}
	return wire.Encode(protocols[op.service], op.name, s.requestID(), output)
}

func readBody(r *http.Request) ([]byte, error) {
	if r.Body == nil {
		return nil, r.Context().Err()
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), 1<<20)+bytes.MinRead))
	_, err := body.ReadFrom(r.Body)
	return body.Bytes(), errors.Join(err, r.Body.Close(), r.Context().Err())
}

func (s *Sim) requestID() string {
	return "request-" + strconv.FormatUint(s.requests.Add(1), 10)
}

// A signer is the scope of a request's signature.
type signer struct{ accessKey, region, service string }

func signerOf(r *http.Request) signer {
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	if parts := strings.SplitN(scope, "/", 5); len(parts) == 5 {
		return signer{accessKey: parts[0], region: parts[2], service: parts[3]}
	}
	// Only STS and S3 take unsigned calls.
	if r.Method == http.MethodPost {
		return signer{service: STS}
	}
	return signer{service: S3}
}
