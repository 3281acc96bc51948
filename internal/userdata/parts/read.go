package parts

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/mail"
	"net/textproto"
	"slices"
	"strings"
	"unicode/utf8"
)

// Limits on a document, so that a small one cannot take much time or memory.
const (
	MaxDepth = 4
	MaxParts = 64
	// MaxBytes is for all parts together, once decompressed.
	MaxBytes = 512 << 10
)

var errTooLarge = fmt.Errorf("holds more than %d KiB once decompressed: have a script download the bulk", MaxBytes>>10)

// A Document is user data, split up.
type Document struct {
	// Parts are in their order, without the empty ones.
	Parts []Part
	// Multipart is true if the document is MIME with parts.
	Multipart bool
	// Gzipped is true if the document was compressed as a whole.
	Gzipped bool
	// Unclosed is true if a last boundary is missing.
	Unclosed bool
	// Unversioned is true of MIME that cloud-init would take for plain text.
	Unversioned bool
}

// Read splits a document as cloud-init would. Its errors quote nothing of the
// document, which may be a secret, so they wrap no parser's error.
func Read(data []byte) (Document, error) {
	r := reader{left: MaxBytes}
	if r.Gzipped = isGzip(data); r.Gzipped {
		var err error
		if data, err = gunzip(data); err != nil {
			return Document{}, err
		}
	}

	header, body := textproto.MIMEHeader{}, io.Reader(bytes.NewReader(data))
	if sniff(data) == "" {
		if m, err := mail.ReadMessage(bytes.NewReader(data)); err == nil && m.Header.Get("Content-Type") != "" {
			header, body = textproto.MIMEHeader(m.Header), m.Body
			r.Unversioned = header.Get("MIME-Version") == ""
		}
	}
	if err := r.entity(header, body, 0); err != nil {
		return Document{}, err
	}
	return r.Document, nil
}

type reader struct {
	Document

	seen int // entities of any kind
	left int // bytes
}

func (r *reader) entity(header textproto.MIMEHeader, body io.Reader, depth int) error {
	mediaType, params, err := mime.ParseMediaType(cmp.Or(header.Get("Content-Type"), "text/plain"))
	if err != nil {
		return errors.New("has a Content-Type header that does not parse")
	}
	if !strings.HasPrefix(mediaType, "multipart/") {
		return r.leaf(mediaType, header, body, depth)
	}
	if depth == MaxDepth {
		return fmt.Errorf("nests MIME more than %d deep: flatten it", MaxDepth)
	}

	r.Multipart = true
	text, err := io.ReadAll(body)
	if err != nil {
		return errors.New("has a MIME part that is cut short")
	}
	whole := closed(text, params["boundary"])
	r.Unclosed = r.Unclosed || !bytes.Equal(whole, text)
	children := multipart.NewReader(bytes.NewReader(whole), params["boundary"])
	for {
		child, err := children.NextRawPart()
		// A missing boundary gives an error that wraps EOF, so this is not errors.Is.
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return errors.New("is not valid MIME: check each part's headers, the boundaries, and that the last boundary ends in --")
		}
		if r.seen++; r.seen > MaxParts {
			return fmt.Errorf("has more than %d MIME parts: join some", MaxParts)
		}
		if err := r.entity(child.Header, child, depth+1); err != nil {
			return err
		}
	}
}

// closed gives a multipart body its last boundary, which cloud-init does without.
func closed(text []byte, boundary string) []byte {
	mark := []byte("--" + boundary)
	if bytes.Contains(text, slices.Concat(mark, []byte("--"))) || !bytes.Contains(text, mark) {
		return text
	}
	if open := bytes.TrimRight(text, " \t\r\n"); bytes.HasSuffix(open, mark) {
		return slices.Concat(open, []byte("--\n"))
	}
	newline := "\n"
	if bytes.Contains(text, slices.Concat(mark, []byte("\r\n"))) {
		newline = "\r\n"
	}
	return slices.Concat(text, []byte(newline), mark, []byte("--"+newline))
}

func (r *reader) leaf(mediaType string, header textproto.MIMEHeader, encoded io.Reader, depth int) error {
	body, raw, err := decode(header.Get("Content-Transfer-Encoding"), encoded)
	if err != nil {
		return err
	}
	p := Part{
		Type:      mediaType,
		MergeType: cmp.Or(header.Get("Merge-Type"), header.Get("X-Merge-Type")),
		Raw8Bit:   raw && len(header) > 0 && slices.ContainsFunc(body, func(c byte) bool { return c >= utf8.RuneSelf }),
	}
	if _, params, err := mime.ParseMediaType(header.Get("Content-Disposition")); err == nil {
		p.Filename = params["filename"]
	}
	if header.Get("Launch-Index") != "" {
		return errors.New("has a Launch-Index header, which would give the nodes of one pool different parts: remove it")
	}

	// nodeadm takes base64 that no header announces.
	if mediaType == NodeConfig {
		if decoded, err := base64.StdEncoding.AppendDecode(nil, body); err == nil {
			body = decoded
		}
	}
	if isGzip(body) {
		if body, err = gunzip(body); err != nil {
			return err
		}
		if mediaType != NodeConfig {
			p.Type = "text/plain"
		}
	}
	if r.left -= len(body); r.left < 0 {
		return errTooLarge
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}

	p.Body, p.Type = body, typeOf(p.Type, body)
	p.Wrapped = depth > 1 || (len(header) > 0 && (depth == 0 || p.Type != mediaType))
	r.Parts = append(r.Parts, p)
	return nil
}

func decode(encoding string, r io.Reader) (body []byte, raw bool, err error) {
	switch strings.ToLower(encoding) {
	case "base64":
		r = base64.NewDecoder(base64.StdEncoding, r)
	case "quoted-printable":
		r = quotedprintable.NewReader(r)
	case "", "7bit", "8bit", "binary":
		raw = true
	default:
		return nil, false, errors.New("has an unknown Content-Transfer-Encoding: use base64")
	}
	if body, err = io.ReadAll(io.LimitReader(r, MaxBytes+1)); err != nil {
		return nil, false, errors.New("has a MIME part that is cut short or wrongly encoded: check its Content-Transfer-Encoding, and that the last boundary ends in --")
	}
	if len(body) > MaxBytes {
		return nil, false, errTooLarge
	}
	return body, raw, nil
}

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

func gunzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, MaxBytes+1))
	}
	if err != nil {
		return nil, errors.New("has gzip data that is damaged")
	}
	if len(data) > MaxBytes {
		return nil, errTooLarge
	}
	return data, nil
}

// typeOf follows cloud-init, which trusts the first line over a vague type, and
// over a script's.
func typeOf(declared string, body []byte) string {
	vague := declared == "text/plain" || declared == "text/x-not-multipart"
	if !vague && declared != Script {
		return declared
	}
	if sniffed := sniff(body); sniffed != "" {
		return sniffed
	}
	if vague && bytes.Contains(body, []byte("node.eks.aws/")) {
		return NodeConfig
	}
	return declared
}

// firstLines is ordered so that no prefix hides a longer one.
var firstLines = []struct{ prefix, mediaType string }{
	{"#!", Script},
	{"#cloud-boothook", Boothook},
	{"#cloud-config-archive", Archive},
	{"#cloud-config-jsonp", Patch},
	{"#cloud-config", CloudConfig},
	{"#include-once", IncludeOnce},
	{"#include", Include},
	{"#part-handler", Handler},
	{"## template: jinja", Jinja},
}

func sniff(body []byte) string {
	body = bytes.TrimSpace(body)
	for _, line := range firstLines {
		if len(body) >= len(line.prefix) && strings.EqualFold(string(body[:len(line.prefix)]), line.prefix) {
			return line.mediaType
		}
	}
	return ""
}

// Known reports whether cloud-init or nodeadm acts on a type without a handler.
func Known(mediaType string) bool {
	return slices.Contains([]string{
		Script, PerBoot, PerInstance, PerOnce, Boothook, CloudConfig, Archive, Patch, Include, IncludeOnce, Handler, Jinja, NodeConfig,
	}, mediaType)
}
