package guide

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// parse takes quotes for backticks, which a raw string cannot hold.
func parse(page string) ([]Block, error) { return Parse(strings.ReplaceAll(page, "'''", "```")) }

func TestParseFindsCommandsAndFiles(t *testing.T) {
	got, err := parse(`<!-- not run: needs a registry -->
'''sh
make push
'''
1. In a list:

   '''console
   $ kubectl get \
     nodes
   NAME
   '''

'''yaml
# web.yaml, continued
  maxPods: 20
'''
'''yaml
kind: NodePool
'''
'''text
$ not typed
'''`)
	want := []Block{
		{Line: 2, Script: "make push", NotRun: "needs a registry"},
		{Line: 7, Script: "kubectl get \\\n  nodes", Shown: []string{"NAME"}},
		{Line: 13, File: "web.yaml", Continued: true, Text: "# web.yaml, continued\n  maxPods: 20\n"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v; -want +got:\n%s", err, diff)
	}
}

func TestParseRefusesABlockThatCouldHideCommands(t *testing.T) {
	for _, page := range []string{"'''\nkubectl get nodes\n'''", "'''sh\nkubectl get nodes"} {
		if _, err := parse(page); err == nil {
			t.Errorf("no error for %q", page)
		}
	}
}
