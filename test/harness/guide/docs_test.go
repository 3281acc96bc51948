package guide

import (
	"io/fs"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// eachCommand visits every command of the documentation.
func eachCommand(t *testing.T, visit func(file string, b Block, words []string)) {
	t.Helper()
	files, err := fs.Glob(os.DirFS(tool.File(t)), "docs/*.md")
	if err != nil || len(files) == 0 {
		t.Fatalf("no page was found: %v", err)
	}
	for _, file := range append(files, "README.md") {
		blocks, err := Read(tool.File(t, file))
		if err != nil {
			t.Error(err)
		}
		for _, b := range blocks {
			commands, err := Commands(b.Script)
			if err != nil {
				t.Errorf("%s:%d: %v", file, b.Line, err)
			}
			for _, words := range commands {
				visit(file, b, words)
			}
		}
	}
}

func TestEveryCommandIsRunOrSaysWhyNot(t *testing.T) {
	eachCommand(t, func(file string, b Block, words []string) {
		if (words[0] == "kubectl" || words[0] == "nodepool") && b.NotRun == "" && !slices.Contains(Pages, file) {
			t.Errorf("%s:%d: no test runs %q: add the page to Pages, or put <!-- not run: REASON --> above the block", file, b.Line, words)
		}
	})
}

// Where Karpenter is installed, kubectl takes "nodepools" for Karpenter's, and would delete those.
func TestNoCommandCouldMeanKarpentersPools(t *testing.T) {
	ambiguous := regexp.MustCompile(`(?i)(^|,)nodepools?($|[,/])`)
	eachCommand(t, func(file string, b Block, words []string) {
		if words[0] == "kubectl" && len(words) > 2 && slices.ContainsFunc(words[2:], ambiguous.MatchString) {
			t.Errorf("%s:%d: write npool for the kind in %q", file, b.Line, words)
		}
	})
}
