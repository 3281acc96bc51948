package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestTheAccountIsCheckedOnce(t *testing.T) {
	const (
		other             = "444455556666"
		wrong             = "the credentials are for account " + other + ", but the class's spec.nodeRoleArn is in account " + awssim.DefaultAccount
		describe, whoAmI  = "DescribeCluster", "GetCallerIdentity"
		existing, deleted = awssim.DefaultCluster, "deleted"
	)
	noSTS := map[string]error{whoAmI: awssim.ErrDisconnect}
	for name, tc := range map[string]struct {
		account, cluster, role string
		faults                 map[string]error
		want                   string
		calls                  []string
	}{
		"ByTheCluster":       {cluster: existing, faults: noSTS, calls: []string{describe}},
		"ClusterDeleted":     {cluster: deleted, calls: []string{describe, whoAmI}},
		"ByTheRole":          {cluster: deleted, role: awssim.DefaultNodeRole, faults: noSTS, calls: []string{"AssumeRole", describe}},
		"OtherWithANamesake": {account: other, cluster: existing, want: wrong, calls: []string{describe}},
		"OtherWithNoCluster": {account: other, cluster: deleted, want: wrong, calls: []string{describe, whoAmI}},
		"OtherThatDenies":    {account: other, cluster: existing, faults: map[string]error{describe: awssim.Denied(awssim.EKS)}, want: wrong, calls: []string{describe, whoAmI}},
		"OthersRole":         {cluster: deleted, role: "arn:aws:iam::" + other + ":role/a", want: wrong, calls: []string{"AssumeRole", describe}},
		"UnknownIsAskedAgain": {
			cluster: deleted, faults: noSTS, want: "cannot tell which account",
			calls: slices.Repeat(append([]string{describe}, slices.Repeat([]string{whoAmI}, maxAttempts)...), 2),
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sim, cfg := awssim.New(awssim.Options{Account: tc.account}), simulatedConfig()
				sim.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error { return tc.faults[call.Operation] }})
				if tc.role != "" {
					cfg.AssumeRoles = []Role{{ARN: tc.role}}
				}
				c, err := NewFactory(WithHTTPClient(sim)).Client(t.Context(), cfg)
				if err != nil {
					t.Fatal(err)
				}
				for range 2 {
					err := c.CheckAccount(t.Context(), tc.cluster)
					if (err == nil) != (tc.want == "") || !strings.Contains(fmt.Sprint(err), tc.want) || IsNotFound(err) {
						t.Errorf("got %v, want %q", err, tc.want)
					}
				}
				if diff := cmp.Diff(tc.calls, operations(sim)); diff != "" {
					t.Errorf("calls: -want +got:\n%s", diff)
				}
			})
		})
	}
}
