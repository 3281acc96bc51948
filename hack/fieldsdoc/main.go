// Fieldsdoc writes the tables of docs/fields.md from the table of fields.
//
// Usage: fieldsdoc FILE
package main

import (
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/change"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: fieldsdoc FILE")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(file string) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	text := string(data)
	for kind, ofClass := range map[string]bool{"NodePool": false, "NodePoolClass": true} {
		start, end := "<!-- "+kind+": generated from internal/change/table.go -->\n", "<!-- end -->\n"
		before, rest, _ := strings.Cut(text, start)
		_, after, found := strings.Cut(rest, end)
		if !found {
			return fmt.Errorf("%s has no lines %q and %q to put a table between", file, start, end)
		}
		text = before + start + "\n" + table(ofClass) + "\n" + end + after
	}
	return os.WriteFile(file, []byte(text), 0o644)
}

func table(ofClass bool) string {
	var out strings.Builder
	out.WriteString("| Field of `spec` | Effect | Notes |\n|---|---|---|\n")
	for _, f := range change.Fields {
		// The class's status is no one's to edit. The page covers it under changes in AWS.
		path, inClass := strings.CutPrefix(f.Path, change.ClassPrefix)
		if inClass != ofClass || strings.HasPrefix(path, "status.") {
			continue
		}
		notes := f.Notes
		if f.Capability != "" {
			notes += fmt.Sprintf(" The class must allow `%s`.", f.Capability)
		}
		fmt.Fprintf(&out, "| `%s` | %s | %s |\n", path, f.Summary(), strings.TrimSpace(notes))
	}
	return out.String()
}
