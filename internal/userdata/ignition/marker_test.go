package ignition

import (
	"os/exec"
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
	"github.com/crossplane-contrib/nodepool/test/harness/sandbox"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func TestTheConsoleNamesTheScriptThatFailed(t *testing.T) {
	b := boot("")
	b.Scripts = []pool.Script{
		{Origin: at, Name: "good", Phase: api.PhasePreJoin, Content: []byte("#!/bin/sh\n")},
		{Origin: at, Name: "10-mount", Phase: api.PhasePreJoin, Content: []byte("printf 'no line break'; exit 3\n")},
	}
	eachStorage(t, b, func(t *testing.T, d disk) {
		t.Helper()
		node := sandbox.New(t)
		for _, file := range []string{runPath, "/etc/nodepool/scripts/00-good", "/etc/nodepool/scripts/01-10-mount"} {
			node.Write(file, []byte(d.read(t, file)))
		}
		// As systemd does, run the unit's commands until one fails.
		for line := range strings.Lines(d.read(t, unitDir+preJoinUnit)) {
			command, ok := strings.CutPrefix(line, "ExecStart=")
			if !ok {
				continue
			}
			out, err := node.Run(strings.Fields(command)...)
			got, found := marker.Find(out)
			if err == nil && !found {
				continue
			}
			if want := (marker.Failure{Step: "script 10-mount", Status: 3}); got != want || err == nil {
				t.Errorf("got %+v, want %+v, after %v:\n%s", got, want, err, out)
			}
			return
		}
		t.Error("no command failed")
	})
}

func TestShellcheckPassesTheRunScript(t *testing.T) {
	if out, err := exec.CommandContext(t.Context(), tool.Path(t, "shellcheck"), "run.sh").CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
