package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/cli/live"
)

// serveCluster lists testdata/cluster.yaml, and returns the flag that leads there.
func serveCluster(t *testing.T, forbidden string) string {
	t.Helper()
	data, err := os.ReadFile("testdata/cluster.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return serve(t, forbidden, string(data))
}

// serve lists the next state of a cluster whenever its pools are read, until it is at the last.
func serve(t *testing.T, forbidden string, states ...string) string {
	t.Helper()
	var objects []unstructured.Unstructured
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) == "nodepools" && len(states) > 0 {
			if objects = nil; yaml.Unmarshal([]byte(states[0]), &objects) != nil {
				t.Errorf("cannot read the cluster: %s", states[0])
			}
			states = states[1:]
		}
		if path.Base(r.URL.Path) == forbidden {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		byLabel, _ := labels.Parse(r.URL.Query().Get("labelSelector"))
		byName := fields.ParseSelectorOrDie(r.URL.Query().Get("fieldSelector"))
		list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
		for _, o := range objects {
			group, resource := "/apis/"+o.GetAPIVersion(), "/"+strings.Replace(strings.ToLower(o.GetKind())+"s", "classs", "classes", 1)
			if (r.URL.Path == group+resource || r.URL.Path == group+"/namespaces/"+o.GetNamespace()+resource) &&
				byLabel.Matches(labels.Set(o.GetLabels())) && byName.Matches(fields.Set{"metadata.name": o.GetName()}) {
				list.Items = append(list.Items, o)
			}
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(&list)
	}))
	t.Cleanup(server.Close)
	kubeconfig := path.Join(t.TempDir(), "kubeconfig")
	text := "{current-context: a, clusters: [{name: c, cluster: {server: '" + server.URL + "'}}], " +
		"contexts: [{name: a, context: {cluster: c, namespace: team-a}}, {name: b, context: {cluster: c, namespace: team-b}}]}"
	if err := os.WriteFile(kubeconfig, []byte("---\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return " --kubeconfig " + kubeconfig
}

func TestStatusText(t *testing.T) {
	want, err := os.ReadFile("testdata/status.txt")
	_, got, stderr := nodepool("status -A" + serveCluster(t, ""))
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Error(err, stderr, diff)
	}
}

func TestStatusChoosesPools(t *testing.T) {
	for _, tc := range []struct {
		args, forbidden, want string
		status                int
		warns                 bool
	}{
		{want: "web:Present"},
		{args: "--context b", want: "old:Gone"},
		{args: "old -n team-b", want: "old:Gone"},
		{args: "old -A", want: "old:Gone"},
		{args: "-A", want: "web:Present old:Gone kept:Gone+team-c-kept-1"},
		{args: "-n team-c", want: "kept:Gone+team-c-kept-1"},
		{args: "kept -A", want: "kept:Gone+team-c-kept-1"},
		{args: "kept", status: 1},
		{args: "-A", forbidden: "nodepoolclasses", want: "web:Present old:Gone", warns: true},
		{args: "-n empty"},
		{args: "old", status: 1},
		{forbidden: "objects", want: "web:Present", warns: true},
		{forbidden: "nodepools", status: 1},
	} {
		status, stdout, stderr := nodepool("status -o json " + tc.args + serveCluster(t, tc.forbidden))
		var out struct{ Pools []live.Summary }
		if err := json.Unmarshal([]byte(stdout), &out); err != nil && status == 0 {
			t.Fatal(err)
		}
		var got []string
		for _, p := range out.Pools {
			got = append(got, p.Name+":"+string(p.State))
			for _, g := range p.LeftBehind {
				got[len(got)-1] += "+" + g.Name
			}
		}
		if status != tc.status || strings.Join(got, " ") != tc.want || strings.HasPrefix(stderr, "warning") != tc.warns {
			t.Errorf("%+v: got %v, exit status %d, %s", tc, got, status, stderr)
		}
	}
}
