package awssim

import (
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/mail"
	"net/textproto"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/vincent-petithory/dataurl"
)

const (
	maxNesting = 8
	maxDecoded = 8 << 20
	// shortestBase64 is the least that could hold a URL.
	shortestBase64 = 24
)

var objectURL = regexp.MustCompile("s3://([a-z0-9][a-z0-9.-]{1,61}[a-z0-9])/([^\\s\"'`<>\\\\]*[^\\s\"'`<>\\\\.,;:)])")

// A Reference is an object that user data names.
type Reference struct {
	Bucket, Key string
	// Checksums are the SHA-256 or SHA-512 sums, in hex, that stand in the same
	// part. The object must have one of them, if there are any.
	Checksums []string
}

func (r Reference) accepts(o *objectVersion) bool {
	return len(r.Checksums) == 0 || slices.ContainsFunc(r.Checksums, func(sum string) bool {
		if len(sum) == 2*sha512.Size {
			long := sha512.Sum512(o.body)
			return sum == hex.EncodeToString(long[:])
		}
		return sum == o.sha256
	})
}

// References finds the objects that user data names. It knows the encodings
// that images accept, and nothing of the code that wrote the data.
func References(userData []byte) []Reference {
	var refs []Reference
	for _, text := range Decode(userData) {
		if isIgnition(text) {
			eachSource(text, func(source, hash string) {
				if u, err := url.Parse(source); err == nil && u.Scheme == "s3" {
					refs = append(refs, Reference{Bucket: u.Host, Key: strings.TrimPrefix(u.Path, "/"), Checksums: checksumsIn([]byte(hash), "")})
				}
			})
			continue
		}
		for _, match := range objectURL.FindAllSubmatch(text, -1) {
			ref := Reference{Bucket: string(match[1]), Key: string(match[2]), Checksums: checksumsIn(text, string(match[2]))}
			// A URL with a variable in it, or of a folder, names no one object.
			if !strings.ContainsAny(ref.Key, "$*") && !strings.HasSuffix(ref.Key, "/") &&
				!slices.ContainsFunc(refs, func(r Reference) bool {
					return r.Bucket == ref.Bucket && r.Key == ref.Key && slices.Equal(r.Checksums, ref.Checksums)
				}) {
				refs = append(refs, ref)
			}
		}
	}
	return refs
}

// checksumsIn passes over a digest that is part of the key.
func checksumsIn(text []byte, key string) []string {
	var sums []string
	for run := range bytes.FieldsFuncSeq(text, func(c rune) bool { return (c < '0' || c > '9') && (c < 'a' || c > 'f') }) {
		if (len(run) == 64 || len(run) == 128) && !strings.Contains(key, string(run)) {
			sums = append(sums, string(run))
		}
	}
	return sums
}

// Decode returns all that user data holds once gzip, MIME, base64 and data URLs
// are undone, part by part. Search these for what must not be in a template.
func Decode(userData []byte) [][]byte {
	return decode(userData, maxNesting)
}

func decode(data []byte, depth int) [][]byte {
	if depth == 0 || len(data) == 0 {
		return nil
	}
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			plain, _ := io.ReadAll(io.LimitReader(unzipped, maxDecoded)) // What can be read is searched.
			return decode(plain, depth-1)
		}
	}
	var texts [][]byte
	if parts, ok := mimeParts(data); ok {
		for _, p := range parts {
			texts = append(texts, decode(p.decoded(), depth-1)...)
		}
		return texts
	}
	texts = append(texts, data)
	if isIgnition(data) {
		eachSource(data, func(source, _ string) {
			if inline, err := dataurl.DecodeString(source); err == nil {
				texts = append(texts, decode(inline.Data, depth-1)...)
			}
		})
		return texts
	}
	for run := range bytes.FieldsFuncSeq(data, notBase64) {
		if len(run) < shortestBase64 {
			continue
		}
		if inner, err := base64.RawStdEncoding.AppendDecode(nil, run); err == nil {
			texts = append(texts, decode(inner, depth-1)...)
		}
	}
	return texts
}

func notBase64(c rune) bool {
	return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '+' && c != '/'
}

func isIgnition(data []byte) bool {
	return bytes.Contains(data, []byte(`"ignition"`)) && json.Valid(data)
}

// eachSource visits every resource in an Ignition config, which must be valid JSON.
func eachSource(config []byte, visit func(source, hash string)) {
	var walk func(any)
	walk = func(node any) {
		switch node := node.(type) {
		case []any:
			for _, item := range node {
				walk(item)
			}
		case map[string]any:
			if source, ok := node["source"].(string); ok {
				verification, _ := node["verification"].(map[string]any)
				hash, _ := verification["hash"].(string)
				visit(source, hash)
			}
			for _, key := range sortedKeys(node) {
				walk(node[key])
			}
		}
	}
	var root any
	if json.Unmarshal(config, &root) == nil {
		walk(root)
	}
}

// A part of a MIME document, as it was written.
type part struct {
	header textproto.MIMEHeader
	body   []byte
}

func (p part) decoded() []byte {
	if strings.EqualFold(p.header.Get("Content-Transfer-Encoding"), "base64") {
		if body, err := base64.StdEncoding.AppendDecode(nil, p.body); err == nil {
			return body
		}
	}
	if contentType := p.header.Get("Content-Type"); strings.HasPrefix(contentType, "multipart/") {
		return append([]byte("Content-Type: "+contentType+"\n\n"), p.body...)
	}
	return p.body
}

func mimeParts(data []byte) ([]part, bool) {
	if !bytes.Contains(data, []byte("multipart/")) {
		return nil, false
	}
	message, err := mail.ReadMessage(bytes.NewReader(data))
	if err != nil {
		return nil, false
	}
	kind, params, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	if err != nil || !strings.HasPrefix(kind, "multipart/") {
		return nil, false
	}
	var parts []part
	for r := multipart.NewReader(message.Body, params["boundary"]); ; {
		p, err := r.NextRawPart()
		if err != nil {
			// A document that is cut short gives a wrapped io.EOF.
			return parts, errors.Is(err, io.EOF) && errors.Unwrap(err) == nil
		}
		body, err := io.ReadAll(p)
		if err != nil {
			return nil, false
		}
		parts = append(parts, part{p.Header, body})
	}
}
