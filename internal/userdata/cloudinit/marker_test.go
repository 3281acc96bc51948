package cloudinit

import (
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
)

func TestTheConsoleNamesTheStepThatFailed(t *testing.T) {
	t.Parallel()
	const exits3 = "#!/bin/sh\nprintf 'no line break'\nexit 3\n"
	for name, c := range map[string]struct {
		// broken is a program of the machine that fails.
		broken string
		edit   func(*pool.Boot)
		s3Only bool
		want   marker.Failure
	}{
		"Nothing": {},
		"Script": {
			edit: func(b *pool.Boot) {
				b.Scripts = []pool.Script{sample.Script("first", api.PhasePreJoin, "#!/bin/sh\n"), sample.Script("10-mount", api.PhasePreJoin, exits3)}
			},
			want: marker.Failure{Step: "script 10-mount", Status: 3},
		},
		"UserData":  {edit: func(b *pool.Boot) { b.UserData = sample.UserData(exits3) }, want: marker.Failure{Step: "user-data", Status: 3}},
		"Bootstrap": {broken: "/etc/eks/bootstrap.sh", want: marker.Failure{Step: "bootstrap", Status: 3}},
		"Trust": {
			broken: "/usr/local/bin/update-ca-trust", want: marker.Failure{Step: "setup", Status: 3},
			edit: func(b *pool.Boot) { b.TrustedCAs = []pool.TrustedCA{{Name: "corp", PEM: sample.Certificate("corp")}} },
		},
		"Download": {broken: "/usr/local/bin/aws", s3Only: true, want: marker.Failure{Step: "download", Status: 3}},
		"Checksum": {broken: "/tmp/object", s3Only: true, want: marker.Failure{Step: "checksum", Status: 1}},
	} {
		inBothPlaces(t, name, func(t *testing.T, offload bool) {
			t.Helper()
			b, m, want := sample.AL2Self.Bare(), newMachine(t), c.want
			if c.edit != nil {
				c.edit(b)
			}
			if c.s3Only && !offload {
				want = marker.Failure{}
			}
			payload, template, err := render(b, offload)
			m.must(err)
			m.Write("/tmp/object", payload)
			if c.broken != "" {
				m.Write(c.broken, []byte(exits3))
			}

			out, err := m.start(template)
			if err != nil && want.Step != "bootstrap" && len(b.Scripts)+len(b.UserData.Content) == 0 {
				// On a node, this phase runs even after a failed boothook.
				again, _ := m.Run(stateDir+"/boot", "prejoin")
				out += again
			}
			got, found := marker.Find(out)
			if lines := strings.Count(out, "nodepool: step "); got != want || found != (err != nil) || lines > 1 {
				t.Errorf("got %+v, want %+v, after %v:\n%s", got, want, err, out)
			}
		})
	}
}
