package parts

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func gzipped(data []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data)
	w.Close()
	return out.Bytes()
}

func script(size int) []byte { return append([]byte("#!"), bytes.Repeat([]byte("a"), size-2)...) }

func nested(depth int) []byte {
	doc := "Content-Type: text/x-shellscript\n\n#!/bin/sh"
	for i := range depth {
		doc = fmt.Sprintf("Content-Type: multipart/mixed; boundary=b%[1]d\n\n--b%[1]d\n%[2]s\n--b%[1]d--\n", i, doc)
	}
	return []byte(doc)
}

func repeated(times int, p Part) []byte { return Write(slices.Repeat([]Part{p}, times)) }

func TestReadLimits(t *testing.T) {
	bomb := Part{Type: "application/x-gzip", Body: gzipped(script(MaxBytes / 2))}
	whole := repeated(1, Part{Type: Script, Body: script(9)})
	for name, c := range map[string]struct {
		doc  []byte
		says string
	}{
		"Deepest":        {nested(MaxDepth), ""},
		"TooDeep":        {nested(MaxDepth + 1), "deep"},
		"MostParts":      {repeated(MaxParts, Part{Type: Script, Body: script(9)}), ""},
		"TooManyParts":   {repeated(MaxParts+1, Part{Type: Script}), "parts"},
		"Largest":        {gzipped(script(MaxBytes)), ""},
		"TooLarge":       {script(MaxBytes + 1), "KiB"},
		"GzipBomb":       {gzipped(make([]byte, 32<<20)), "KiB"},
		"BombInABomb":    {gzipped(gzipped(make([]byte, 32<<20))), "KiB"},
		"LargestInParts": {repeated(2, bomb), ""},
		"BombsAddUp":     {repeated(3, bomb), "KiB"},
		"DamagedGzip":    {gzipped(script(99))[:20], "damaged"},
		"WrongBoundary":  {bytes.Replace(whole, []byte(boundary), []byte("other"), 1), "boundaries"},
		"BadBase64":      {[]byte("Content-Type: text/plain\nContent-Transfer-Encoding: base64\n\n!!"), "encoded"},
		"SomeNodesOnly":  {[]byte("Content-Type: text/plain\nLaunch-Index: 1\n\n#!"), "Launch-Index"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Read(c.doc)
			if (err == nil) != (c.says == "") || (err != nil && !strings.Contains(err.Error(), c.says)) {
				t.Errorf("want %q, got %v", c.says, err)
			}
		})
	}
}

func TestReadDecodesAndTypesAsCloudInitDoes(t *testing.T) {
	for doc, want := range map[string]Part{
		"#cloud-config-archive\n":                           {Type: Archive, Body: []byte("#cloud-config-archive\n")},
		"\n#Cloud-Config\n":                                 {Type: CloudConfig, Body: []byte("\n#Cloud-Config\n")},
		"apiVersion: node.eks.aws/v1":                       {Type: NodeConfig, Body: []byte("apiVersion: node.eks.aws/v1")},
		"Content-Type: text/x-shellscript\n\n#cloud-config": {Type: CloudConfig, Body: []byte("#cloud-config"), Wrapped: true},
		"Content-Type: text/plain\nContent-Transfer-Encoding: quoted-printable\n\n#!=E2=9C=93": {
			Type: Script, Body: []byte("#!✓"), Wrapped: true,
		},
		string(repeated(1, Part{Type: NodeConfig, Body: base64.StdEncoding.AppendEncode(nil, gzipped([]byte("a: b")))})): {
			Type: NodeConfig, Body: []byte("a: b"),
		},
	} {
		got, err := Read([]byte(doc))
		if diff := cmp.Diff([]Part{want}, got.Parts); err != nil || diff != "" {
			t.Errorf("%q: %v (-want +got):\n%s", doc, err, diff)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(nested(MaxDepth))
	f.Add(gzipped(repeated(2, Part{Type: "application/gzip", Body: gzipped(script(MaxBytes))})))
	f.Add(repeated(2, Part{Type: CloudConfig, Body: []byte("a: ✓"), MergeType: "list(append)"}))
	f.Fuzz(func(t *testing.T, data []byte) {
		doc, _ := Read(data)
		size := 0
		for _, p := range doc.Parts {
			size += len(p.Body)
		}
		if size > MaxBytes || len(doc.Parts) > MaxParts {
			t.Errorf("read %d bytes in %d parts", size, len(doc.Parts))
		}
	})
}

func FuzzWriteThenRead(f *testing.F) {
	for _, body := range []string{"a\n", "a", "✓\r\n", "\n--" + boundary + "--\n", "\n--//\n", "\x00"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		want := []Part{{Type: Boothook, Body: append([]byte("#"), body...)}, {Type: Jinja, Body: append([]byte("#"), body...)}}
		written := Write(want)
		got, err := Read(written)
		if diff := cmp.Diff(want, got.Parts); len(body) < MaxBytes/2 && (err != nil || diff != "" || !IsPlain(written)) {
			t.Errorf("%v (-want +got):\n%s", err, diff)
		}
	})
}
