package main

import (
	"go/parser"
	"go/token"
	"os"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestEveryMutantStillFitsTheSource(t *testing.T) {
	for _, m := range mutants {
		sources, err := m.sources(os.DirFS("../.."))
		if err != nil {
			t.Error(err)
		}
		for file, source := range sources {
			if _, err := parser.ParseFile(token.NewFileSet(), file, source, 0); err != nil {
				t.Errorf("mutant %s: %v", m.name, err)
			}
		}
	}
}

func TestAnEditMustMatchExactlyOnce(t *testing.T) {
	root := fstest.MapFS{"a.go": {Data: []byte("one two two")}}
	for name, c := range map[string]struct {
		edits []edit
		want  map[string]string
	}{
		"Once":       {[]edit{{"a.go", "one", "1"}}, map[string]string{"a.go": "1 two two"}},
		"TwoInAFile": {[]edit{{"a.go", "one", "1"}, {"a.go", "two two", "2"}}, map[string]string{"a.go": "1 2"}},
		"Never":      {[]edit{{"a.go", "three", "3"}}, nil},
		"Twice":      {[]edit{{"a.go", "two", "2"}}, nil},
		"NoFile":     {[]edit{{"b.go", "one", "1"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := mutant{edits: c.edits}.sources(root)
			if diff := cmp.Diff(c.want, got); diff != "" || (err == nil) != (c.want != nil) {
				t.Errorf("error %v, -want +got:\n%s", err, diff)
			}
		})
	}
}

func TestOnlyAViolationCatchesAMutant(t *testing.T) {
	for output, want := range map[string]*violation{
		"300 histories, 0 violations\nPASS\n":                                                             nil,
		"panic: runtime error: index out of range [0]\n":                                                  nil,
		"  simulation_test.go:50: seed 12: promise 9: b\n  simulation_test.go:50: seed 9: promise 1: a\n": {9, "promise 1: a"},
	} {
		if diff := cmp.Diff(want, firstViolation(output), cmp.AllowUnexported(violation{})); diff != "" {
			t.Errorf("%q: -want +got:\n%s", output, diff)
		}
	}
}
