// Package story is the demo's script. It checks all that it says, so the
// end-to-end tests run it too.
package story

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// Namespace is where the story's pools, and those of examples/, live.
const Namespace = "team-a"

const (
	userDataSize = 200_000
	changes      = 4
	// keptVersions is the version in use, and revisionHistoryLimit's default.
	keptVersions = 1 + 2
	// exampleToken is in the Secret of examples/ignition.yaml.
	exampleToken = "example-token"
)

const webPool = `
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata: {name: web, namespace: team-a}
spec:
  instanceTypes: [m6i.large]
  size: {min: 2, max: 10}
  userData:
    contentFrom:
      configMapKeyRef: {name: web, key: setup.sh}
`

type story struct {
	*Narrator

	stage        *stage.Stage
	web, flatcar stage.Pool
}

// Tell plays the story on a stage whose AWS holds no pool. It leaves the class
// of examples/class.yaml, and an empty Namespace.
func Tell(ctx context.Context, s *stage.Stage, n *Narrator) error {
	t := story{Narrator: n, stage: s, web: s.Pool(Namespace, "web"), flatcar: s.Pool(Namespace, "flatcar")}
	for _, chapter := range []func(context.Context) error{t.offer, t.create, t.change, t.remove} {
		if err := chapter(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (t story) offer(ctx context.Context) error {
	t.Chapter("The platform team offers a class")
	t.Stepf("Applying examples/class.yaml: a cluster, its subnets, a bucket, and what pools may ask for")
	if err := errors.Join(t.stage.ApplyExample(ctx, "class.yaml"), t.stage.AddNamespace(ctx, Namespace)); err != nil {
		return err
	}
	class, err := t.stage.AwaitClass(ctx, "default")
	if err != nil {
		return err
	}
	t.Stepf("Ready: the provider found cluster %s, at Kubernetes %s, and %d subnets", class.Spec.ClusterName, class.Status.Cluster.Version, len(class.Status.Subnets))
	return nil
}

func (t story) create(ctx context.Context) error {
	t.Chapter("An app team asks for two pools")
	t.Stepf("Applying web, whose user data is %d KB. A launch template has room for 16.", userDataSize/1000)
	t.quote(webPool)
	if err := errors.Join(t.writeUserData(ctx, 0), t.stage.Apply(ctx, webPool)); err != nil {
		return err
	}
	t.Stepf("Applying examples/ignition.yaml: flatcar, whose Ignition config is in a Secret")
	if err := t.stage.ApplyExample(ctx, "ignition.yaml"); err != nil {
		return err
	}
	for _, p := range []stage.Pool{t.web, t.flatcar} {
		pool, err := p.Await(ctx, stage.Settled)
		if err != nil {
			return err
		}
		t.Stepf("%s is Ready, as node group %s", p.Name, pool.Status.NodeGroup.Name)
		if err := t.show(ctx, p, 1); err != nil {
			return err
		}
	}

	f := t.flatcar.InAWS()
	hasToken := func(data []byte) bool {
		return slices.ContainsFunc(awssim.Decode(data), func(part []byte) bool { return bytes.Contains(part, []byte(exampleToken)) })
	}
	if hasToken(f.Versions()[0].UserData) || !hasToken(f.Objects[0].Current.Body) {
		return errors.New("the Secret's token must be in the object, and not in the launch template")
	}
	t.Stepf("Each template holds only a stub, which fetches the object and checks its checksum")
	t.Stepf("The Secret's token is in S3, and not in the template")
	return nil
}

func (t story) change(ctx context.Context) error {
	t.Chapter("The team changes web's user data four times")
	t.Stepf("Each change is a new revision. The one in use and two more are kept, each with its object.")
	pool, err := t.web.Await(ctx, stage.Settled)
	if err != nil {
		return err
	}
	for change := 1; change <= changes; change++ {
		before := t.web.InAWS()
		if err := t.writeUserData(ctx, change); err != nil {
			return err
		}
		if pool, err = t.web.Await(ctx, stage.Past(pool.Status.CurrentRevision), stage.Settled); err != nil {
			return err
		}
		want := min(change+1, keptVersions)
		if _, err := t.web.AwaitVersions(ctx, want); err != nil {
			return err
		}
		news := fmt.Sprintf("Change %d: the nodes rolled to version %d", change, pool.Status.LaunchTemplate.Version)
		if oldest := before.Versions()[0].Number; oldest != t.web.InAWS().Versions()[0].Number {
			news += fmt.Sprintf("; version %d and its object are pruned", oldest)
		}
		t.Stepf("%s", news)
		if err := t.show(ctx, t.web, want); err != nil {
			return err
		}
	}
	if updates := t.flatcar.InAWS().Groups[0].Updates; len(updates) > 0 {
		return fmt.Errorf("flatcar was not edited, but had %d updates", len(updates))
	}
	t.Stepf("flatcar was left alone")
	return nil
}

func (t story) remove(ctx context.Context) error {
	t.Chapter("The team deletes both pools")
	t.Stepf("Node groups go first, then launch templates, and last the objects")
	if err := errors.Join(t.web.Delete(ctx), t.flatcar.Delete(ctx)); err != nil {
		return err
	}
	err := t.stage.Await(ctx, func(ctx context.Context) error {
		return errors.Join(t.stage.Leftovers(), t.stage.Remains(ctx, Namespace))
	})
	if err != nil {
		return err
	}
	now := t.stage.AWS.Snapshot()
	t.Stepf("AWS is empty: %d node groups, %d launch templates, %d objects, old versions included", len(now.Groups), len(now.Templates), len(now.Objects))
	if err := t.stage.Violations(); err != nil {
		return err
	}
	t.Stepf("Instances launched at random throughout, and every one found its user data intact")
	return nil
}

// writeUserData gives web a script that is too random to be compressed into a template.
func (t story) writeUserData(ctx context.Context, edition int) error {
	var script strings.Builder
	script.WriteString("#!/bin/bash\ncat >/etc/allowed-images <<END\n")
	for i := 0; script.Len() < userDataSize; i++ {
		fmt.Fprintf(&script, "sha256:%x\n", sha256.Sum256(fmt.Append(nil, edition, i)))
	}
	script.WriteString("END\n")
	return t.stage.Apply(ctx, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, namespace: %s}\ndata: {setup.sh: %q}", Namespace, script.String()))
}

// show prints a pool's template versions beside their objects, as AWS has them.
func (t story) show(ctx context.Context, p stage.Pool, versions int) error {
	f, err := p.AwaitVersions(ctx, versions)
	if err != nil {
		return err
	}
	if len(f.Groups) != 1 || f.Groups[0].AutoScaling == nil {
		return fmt.Errorf("%s has %d node groups, and must have one that runs", p, len(f.Groups))
	}
	nodes := map[int64]int{}
	for _, instance := range f.Groups[0].AutoScaling.Instances {
		nodes[instance.Source.Number]++
	}
	rows := []string{"VERSION\tNODES\tIN THE TEMPLATE\tIN S3\tOBJECT"}
	for _, v := range f.Versions() {
		i := slices.IndexFunc(f.Objects, func(o awssim.Object) bool { return path.Base(o.Key) == stage.Revision(v) })
		if i < 0 || f.Objects[i].Current == nil {
			return fmt.Errorf("version %d of %s has no object", v.Number, p)
		}
		o := f.Objects[i]
		rows = append(rows, fmt.Sprintf("%d\t%d\t%s\t%s\t%s", v.Number, nodes[v.Number], size(v.UserData), size(o.Current.Body), o.Key))
	}
	t.quote(strings.Join(rows, "\n"))
	return nil
}

func size(data []byte) string {
	return fmt.Sprintf("%.1f KB", float64(len(data))/1000)
}
