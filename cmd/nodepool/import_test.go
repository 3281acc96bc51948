package main

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestImportOnlyReadsAndGoesOnPastAGroupThatItCannotRead(t *testing.T) {
	sim := awssim.New(awssim.Options{})
	for _, name := range []string{"hidden", "Web_1"} {
		if _, err := sim.Console(&eks.CreateNodegroupInput{
			ClusterName: new(awssim.DefaultCluster), NodegroupName: &name, NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
		}); err != nil {
			t.Fatal(err)
		}
	}
	sim.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
		if call.Write {
			t.Errorf("import called %s", call.Operation)
		}
		if in, ok := call.Input.(*eks.DescribeNodegroupInput); ok && *in.NodegroupName == "hidden" {
			return &awssim.Error{Status: 403, Code: "AccessDeniedException", Message: "not for you"}
		}
		return nil
	}})
	server := httptest.NewServer(sim)
	defer server.Close()
	inFolder(t, map[string]string{"credentials": awssim.Credentials})
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "none"))

	const prod = "import --cluster prod --region eu-west-1"
	for line, want := range map[string]struct {
		status    int
		says      string
		manifests bool
	}{
		prod:                                       {1, "error: node group hidden: is left out", true},
		prod + " --node-group Web_1 -n shop":       {0, "warning: node group Web_1", true},
		prod + " --node-group absent":              {1, "error: node group absent", false},
		prod + " -n Shop":                          {2, "--namespace", false},
		"import --cluster prod":                    {2, "--region", false},
		"import --cluster none --region eu-west-1": {1, `cannot read cluster "none"`, false},
	} {
		status, stdout, stderr := nodepool(line)
		if status != want.status || !strings.Contains(stderr, want.says) || strings.Contains(stdout, "name: web-1") != want.manifests {
			t.Errorf("%s: got status %d, want %+v\n%s%s", line, status, want, stdout, stderr)
		}
		if err := os.WriteFile("imported.yaml", []byte(stdout), 0o600); err != nil {
			t.Fatal(err)
		}
		if status, _, stderr := nodepool("validate imported.yaml"); want.manifests && status != 0 {
			t.Errorf("%s: its manifests are not valid:\n%s", line, stderr)
		}
	}
}
