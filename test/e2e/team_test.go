package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// A team is one scenario's namespace, and a class of the same name. It writes its
// pools as a user who holds only that namespace's edit role.
type team struct {
	*testing.T

	stage  *stage.Stage
	aws    *awssim.Sim
	name   string
	editor client.Client
	// web is the pool that most scenarios are about.
	web stage.Pool
}

// newTeam names the team after the test, unless a name is given. When the test
// ends its pools are deleted, and must leave nothing.
func newTeam(t *testing.T, s *stage.Stage, name string) *team {
	t.Helper()
	if name == "" {
		name = strings.ToLower(path.Base(t.Name()))
	}
	editor, err := s.ClientAs(name)
	must(t, err)
	tm := &team{T: t, stage: s, aws: s.AWS, name: name, editor: editor, web: s.Pool(name, "web")}
	t.Cleanup(tm.leave)
	tm.enrol()
	return tm
}

// in returns the team for a subtest.
func (tm *team) in(t *testing.T) *team {
	t.Helper()
	sub := *tm
	sub.T = t
	return &sub
}

func (tm *team) enrol() {
	tm.Helper()
	tm.must(tm.stage.AddNamespace(tm.Context(), tm.name))
	tm.must(tm.stage.Apply(tm.Context(), fmt.Sprintf(`
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: editor, namespace: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}
subjects: [{kind: User, name: %[1]s}]`, tm.name)))
	tm.class("")
	tm.eventually(func(ctx context.Context) error {
		review := &authorizationv1.SelfSubjectAccessReview{}
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: "create", Group: api.GroupVersion.Group, Resource: "nodepools", Namespace: tm.name}
		if err := tm.editor.Create(ctx, review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("the edit role does not cover pools")
	})
}

func (tm *team) leave() {
	ctx := context.WithoutCancel(tm.Context())
	if !tm.Failed() {
		tm.showsNoSecret(ctx)
		if err := tm.empty(ctx); err != nil {
			tm.Error(err)
		}
	}
	if tm.Failed() {
		tm.Log(tm.stage.Describe(ctx, tm.name))
	}
}

func (tm *team) empty(ctx context.Context) error {
	for _, kind := range []string{api.NodePoolClaimKind, api.NodePoolKind} {
		if err := tm.stage.Client.DeleteAllOf(ctx, tm.object(kind, ""), client.InNamespace(tm.name)); err != nil {
			return err
		}
	}
	if err := tm.stage.Await(ctx, func(ctx context.Context) error { return tm.stage.Remains(ctx, tm.name) }); err != nil {
		return err
	}
	return client.IgnoreNotFound(tm.stage.Client.Delete(ctx, &api.NodePoolClass{ObjectMeta: metav1.ObjectMeta{Name: tm.name}}))
}

func (tm *team) must(err error) {
	tm.Helper()
	must(tm.T, err)
}

func (tm *team) eventually(check func(context.Context) error) {
	tm.Helper()
	tm.must(tm.stage.Await(tm.Context(), check))
}

// object returns an empty object of one of our kinds.
func (tm *team) object(kind, name string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(api.GroupVersion.WithKind(kind))
	o.SetName(name)
	if kind != api.NodePoolClassKind {
		o.SetNamespace(tm.name)
	}
	return o
}

// manifest returns an object whose spec is the YAML fields of each layer in turn.
func (tm *team) manifest(kind, name string, layers ...string) *unstructured.Unstructured {
	tm.Helper()
	o, spec := tm.object(kind, name), map[string]any{}
	for _, layer := range layers {
		var fields map[string]any
		tm.must(yaml.Unmarshal([]byte(layer), &fields))
		maps.Copy(spec, fields)
	}
	o.Object["spec"] = spec
	return o
}

// poolManifest returns a small pool, or claim, of the team's class with more fields.
func (tm *team) poolManifest(kind, name string, fields ...string) *unstructured.Unstructured {
	tm.Helper()
	base := fmt.Sprintf("{className: %s, instanceTypes: [m6i.large], size: {min: 2, max: 5}}", tm.name)
	return tm.manifest(kind, name, append([]string{base}, fields...)...)
}

// classManifest returns the class of the examples under the team's name, with more fields.
func (tm *team) classManifest(fields ...string) *unstructured.Unstructured {
	tm.Helper()
	spec, err := json.Marshal(exampleClass(tm.T, tm.stage).Spec)
	tm.must(err)
	return tm.manifest(api.NodePoolClassKind, tm.name, append([]string{string(spec)}, fields...)...)
}

func exampleClass(t *testing.T, s *stage.Stage) *api.NodePoolClass {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(s.Examples, "class.yaml"))
	must(t, err)
	class := &api.NodePoolClass{}
	must(t, yaml.UnmarshalStrict(text, class))
	return class
}

// apply writes an object on the server, and leaves the answer in it.
func apply(ctx context.Context, c client.Client, o *unstructured.Unstructured, options ...client.ApplyOption) error {
	return c.Apply(ctx, client.ApplyConfigurationFromUnstructured(o), append(options, client.FieldOwner("controlplane"), client.ForceOwnership)...)
}

// class applies the team's class as the admin, and waits until it is ready.
func (tm *team) class(fields ...string) *api.NodePoolClass {
	tm.Helper()
	tm.must(apply(tm.Context(), tm.stage.Client, tm.classManifest(fields...)))
	class, err := tm.stage.AwaitClass(tm.Context(), tm.name)
	tm.must(err)
	return class
}

// pool applies a pool, and returns the API server's answer.
func (tm *team) pool(name string, fields ...string) *unstructured.Unstructured {
	tm.Helper()
	o := tm.poolManifest(api.NodePoolKind, name, fields...)
	tm.must(apply(tm.Context(), tm.editor, o))
	return o
}

// settle applies web, and waits until it runs.
func (tm *team) settle(fields ...string) *api.NodePool {
	tm.Helper()
	tm.pool("web", fields...)
	return tm.await(tm.web, stage.Settled)
}

func (tm *team) await(p stage.Pool, checks ...stage.Check) *api.NodePool {
	tm.Helper()
	pool, err := p.Await(tm.Context(), checks...)
	tm.must(err)
	return pool
}

func (tm *team) versions(p stage.Pool, want int) stage.Footprint {
	tm.Helper()
	f, err := p.AwaitVersions(tm.Context(), want)
	tm.must(err)
	return f
}

// group returns a pool's only node group.
func (tm *team) group(p stage.Pool) awssim.Group {
	tm.Helper()
	groups := p.InAWS().Groups
	if len(groups) != 1 {
		tm.Fatalf("%s has %d node groups, want 1", p, len(groups))
	}
	return groups[0]
}

// work selects EKS's work on the team's groups.
func (tm *team) work(w awssim.Work) awssim.Match {
	return awssim.Match{Work: w, Group: tm.name + "-*"}
}

// secret writes the Secret named content, with one key named value.
func (tm *team) secret(value string) {
	tm.Helper()
	tm.must(apply(tm.Context(), tm.editor, &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Secret",
		"metadata":   map[string]any{"namespace": tm.name, "name": "content"},
		"stringData": map[string]any{"value": value},
	}}))
}

// health checks what Argo CD would show for an object, and returns its message.
func (tm *team) health(object any, want string) string {
	tm.Helper()
	got, message := argocd.Health(object)
	if got != want {
		tm.Errorf("Argo CD would show %s (%s), want %s", got, message, want)
	}
	return message
}

// fromSecret is a pool's field that takes its user data from team.secret.
const fromSecret = "userData: {contentFrom: {secretKeyRef: {name: content, key: value}}}"

// script returns a pool's field for user data that goes to S3, and differs by a word.
func script(word string) string {
	return fmt.Sprintf(`userData: {storage: S3, content: "#!/bin/bash\necho %s\n"}`, word)
}

// rolls counts the times that EKS was asked to replace a group's nodes.
func rolls(g awssim.Group) int {
	n := 0
	for _, u := range g.Updates {
		if u.Work == awssim.VersionUpdate {
			n++
		}
	}
	return n
}

// runs checks that a pool's group, its Auto Scaling group and every node are of a revision.
func (tm *team) runs(p stage.Pool, revision string) {
	tm.Helper()
	g := tm.group(p)
	got := map[string]awssim.Version{"the group": g.Template, "its Auto Scaling group": g.AutoScaling.Source}
	for _, instance := range g.AutoScaling.Instances {
		got[instance.ID] = instance.Source
	}
	for what, version := range got {
		if stage.Revision(version) != revision {
			tm.Errorf("%s: %s is of revision %s, want %s", p, what, stage.Revision(version), revision)
		}
	}
}

// inventory names all of a pool in AWS, so that two are equal only if nothing
// was created, updated, overwritten or deleted between them.
func inventory(p stage.Pool) []string {
	return inventoryOf(p, func(g awssim.Group) int { return len(g.Updates) })
}

// inventoryOf is inventory, with only some of a group's updates counted.
func inventoryOf(p stage.Pool, updates func(awssim.Group) int) []string {
	var items []string
	f := p.InAWS()
	for _, g := range f.Groups {
		items = append(items, fmt.Sprintf("group %s %s size %v release %s updates %d", g.ARN, g.Status, g.Size, g.Release, updates(g)))
	}
	for _, v := range f.Versions() {
		items = append(items, fmt.Sprintf("version %s %d", v.TemplateID, v.Number))
	}
	for _, o := range f.Objects {
		for _, v := range o.Versions {
			items = append(items, fmt.Sprintf("object %s %s", o.Key, v.ID))
		}
	}
	return items
}
