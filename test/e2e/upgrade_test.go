package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/hack/packages"
	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// released is the commit of the oldest release that users may upgrade from. The
// Makefile names it too, to download its modules.
const released = "ecb3d40"

// An unfinished change brings a team's pool to some state on the release. The
// function that it returns lets the change end, and checks how it did.
type unfinished func(*team) (finish func(*team))

// A pending change is one of those, in a team of its own.
type pending struct {
	begin unfinished
	// endsAfter is the package after whose update the change may end.
	endsAfter string

	team   *team
	finish func(*team)
}

// TestUpgrade moves a control plane that runs the release to this checkout.
func TestUpgrade(t *testing.T) {
	workloadcluster.Require(t)
	source := controlplane.Export(t, released)
	s := start(t, stage.Options{Earlier: source})
	must(t, s.StartCluster(t.Context()))
	guard(t, s) // It must not get in the way of an upgrade, nor of an uninstall.

	t.Run("Pools", func(t *testing.T) { upgradePools(t, s, source) })
	if t.Failed() {
		return // That leaves pools.
	}
	admin := &team{stage: s, aws: s.AWS}
	t.Run("GuardRefuses", func(t *testing.T) { guardRefuses(admin.in(t)) })
	t.Run("Uninstall", func(t *testing.T) { uninstalls(admin.in(t)) })
}

func upgradePools(t *testing.T, s *stage.Stage, source string) {
	t.Helper()
	// Those that end early do so while the new provider runs beside the old function.
	changes := map[string]*pending{
		"Paused":           {begin: pausedChange, endsAfter: packages.Configuration},
		"Window":           {begin: changeBeforeWindow, endsAfter: packages.Configuration},
		"Creating":         {begin: midCreation, endsAfter: packages.Configuration},
		"Rolling":          {begin: midRoll, endsAfter: packages.Configuration},
		"Replacing":        {begin: midReplacement, endsAfter: packages.Configuration},
		"Retiring":         {begin: midRetirement, endsAfter: packages.Configuration},
		"Deleting":         {begin: midDeletion, endsAfter: packages.Configuration},
		"Failed":           {begin: failedRoll, endsAfter: packages.Configuration},
		"Token":            {begin: tokenWhileWaiting, endsAfter: packages.Configuration},
		"EarlyRolling":     {begin: midRoll, endsAfter: packages.Provider},
		"EarlyReplacing":   {begin: midReplacement, endsAfter: packages.Provider},
		"EarlyToken":       {begin: tokenWhileWaiting, endsAfter: packages.Provider},
		"EarlyPoolDeleted": {begin: settledThenDeleted, endsAfter: packages.Provider},
	}
	f := newFleet(t, s)
	for name, c := range changes {
		c.team = newTeam(t, s, strings.ToLower(name))
	}
	adopter := newShop(t, s, "adopter")
	adopter.first = adopter.settle(script("a")).Status.NodeGroup.Name
	adopter.firstInstances = instances(adopter.web)
	each := func(t *testing.T, endsAfter string, run func(*pending, *team)) {
		t.Helper()
		for name, c := range changes {
			if endsAfter == "" || endsAfter == c.endsAfter {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					run(c, c.team.in(t))
				})
			}
		}
	}
	step := func(name string, run func(*testing.T)) {
		if !t.Run(name, run) {
			t.FailNow() // Each step needs the last.
		}
	}

	step("Released", func(t *testing.T) {
		t.Helper()
		each(t, "", func(c *pending, tm *team) { c.finish = c.begin(tm) })
	})
	for _, pkg := range controlplane.UpdateOrder {
		step(pkg, func(t *testing.T) {
			t.Helper()
			f.in(t).updates(pkg)
		})
		t.Run("After-"+pkg, func(t *testing.T) { each(t, pkg, func(c *pending, tm *team) { c.finish(tm) }) })
	}

	t.Run("ExamplesNeverRolled", func(t *testing.T) {
		f := f.in(t)
		for _, p := range f.pools() {
			f.eventually(func(ctx context.Context) error { return f.manages(ctx, p) })
			if updates := f.group(p).Updates; len(updates) != 1 || updates[0].Work != awssim.ConfigUpdate {
				t.Errorf("%s had the updates %+v, want only the one for its labels", p, updates)
			}
		}
	})
	// The released policy need not cover cluster access.
	withoutAccess := s.AWS.Calls()
	step("NewFields", func(t *testing.T) {
		t.Helper()
		adoptsNewFields(adopter.in(t))
	})
	afterAccess := len(s.AWS.Calls())
	step("Deleted", func(t *testing.T) {
		t.Helper()
		must(t, s.Client.DeleteAllOf(t.Context(), f.object(api.NodePoolClaimKind, ""), client.InNamespace(f.name)))
		must(t, deletePools(t.Context(), s))
		must(t, s.Await(t.Context(), func(ctx context.Context) error { return s.Remains(ctx, "") }))
		must(t, s.Leftovers())
	})
	t.Run("NoViolation", func(t *testing.T) { must(t, s.Violations()) })
	t.Run("ReleasedPolicySuffices", func(t *testing.T) {
		// Where a console may not be read, a failure only lacks the step of the boot. Without
		// EC2's facts of machines, pools go unchecked, as they did.
		optional := []string{
			"GetConsoleOutput", "DescribeInstanceTypes", "DescribeInstanceTypeOfferings", "DescribePlacementGroups", "DescribeCapacityReservations", "DescribeSnapshots",
		}
		needed := slices.DeleteFunc(slices.Concat(withoutAccess, s.AWS.Calls()[afterAccess:]), func(c awssim.Call) bool { return slices.Contains(optional, c.Operation) })
		allowsEveryCall(t, needed, releasedPolicy(t, source, f))
	})
}

// adoptsNewFields sets every field that the release lacked on one of its pools, and
// takes them out again. No node may move. It ends by deleting the pool.
func adoptsNewFields(sh *shop) {
	sh.deploy(sh.app, 1)
	start := len(sh.aws.Calls())
	sh.access(accessByEKS)
	for _, rollout := range []string{"rollout: {strategy: BlueGreen, soak: 30m, deadline: 10m, onFailure: Rollback, approval: Manual}", ""} {
		sh.settle(script("a"), rollout)
		sh.awaitPolls(sh.web)
		sh.returned()
	}
	sh.evicted("", 0)
	sh.noWriteSince(start)

	sh.must(errors.Join(sh.cluster.Clear(sh.Context(), sh.name), sh.empty(sh.Context())))
}

// deletePools deletes every pool that no claim controls.
func deletePools(ctx context.Context, s *stage.Stage) error {
	var pools api.NodePoolList
	errs := s.Client.List(ctx, &pools)
	for _, pool := range pools.Items {
		if len(pool.OwnerReferences) == 0 {
			errs = errors.Join(errs, s.Client.Delete(ctx, &pool))
		}
	}
	return errs
}

// updates moves one package to this checkout. That must change nothing for any
// pool of the control plane, beyond the tags of its groups and the labels that name it.
func (f *fleet) updates(pkg string) {
	f.Helper()
	var list api.NodePoolList
	f.must(f.stage.Client.List(f.Context(), &list))
	var pools []stage.Pool
	for _, pool := range list.Items {
		pools = append(pools, f.stage.Pool(pool.Namespace, pool.Name))
	}
	f.awaitPolls(pools...) // A status may trail AWS by one poll, and so may the end of a retired group's resource.
	start, before := len(f.aws.Calls()), f.facts(pools)

	f.must(f.stage.UpdatePackage(f.Context(), pkg, controlplane.Version))
	f.recompose(pools...)
	// The autoscaler learns a group's labels, disk and system from tags on its Auto Scaling group.
	allowed := []string{tagGroup, "CreateOrUpdateTags"}
	if pkg == packages.Provider {
		allowed = append(allowed, "UpdateNodegroupConfig")
		for _, p := range f.pools() {
			f.eventually(p.Unmarked) // It finds Nodes by those labels.
		}
	}
	if pkg == packages.Function {
		allowed = append(allowed, "PutObject") // A rotating payload is rendered anew. The facts show any other.
	}
	f.awaitPolls(pools...)

	if diff := cmp.Diff(before, f.facts(pools)); diff != "" {
		f.Errorf("pools changed (-before +after):\n%s", diff)
	}
	f.noWriteSince(start, allowed...)
}

// facts returns all of some pools that must outlast an upgrade: in AWS, in their
// status, and the names of what they are composed of.
func (tm *team) facts(pools []stage.Pool) map[string][]string {
	tm.Helper()
	resources, err := tm.stage.Resources(tm.Context(), "")
	tm.must(err)
	var secrets corev1.SecretList
	tm.must(tm.stage.Client.List(tm.Context(), &secrets, client.HasLabels{mr.LabelPool}))

	all := map[string][]string{}
	for _, r := range resources {
		all["resources"] = append(all["resources"], fmt.Sprintf("%s %s/%s %s", r.GetKind(), r.GetNamespace(), r.GetName(), r.GetUID()))
	}
	for _, p := range pools {
		pool := tm.await(p, stage.Synced) // Crossplane backs off from a pool while the function restarts.
		s := pool.Status
		if s.PendingChange != nil {
			s.PendingChange.OverridesBudgets = false // The release did not say so.
		}
		facts := append(slices.Concat(inventoryOf(p, rolls), instances(p)),
			fmt.Sprintf("revision %s, target %s", s.CurrentRevision, s.TargetRevision),
			fmt.Sprintf("in AWS %s %s", asJSON(s.NodeGroup), asJSON(s.LaunchTemplate)),
			fmt.Sprintf("pending %s", asJSON(s.PendingChange)), fmt.Sprintf("failure %s", asJSON(s.Failure)))
		rotates := pool.Spec.UserData.OnChange == api.OnChangeNewNodesOnly
		for i, fact := range facts {
			if rotates && strings.HasPrefix(fact, "object ") {
				facts[i] = fact[:strings.LastIndex(fact, " ")] // Its key stays, but not its version.
			}
		}
		for _, secret := range secrets.Items {
			if !rotates && secret.Namespace == p.Namespace && secret.Labels[mr.LabelPool] == p.Name {
				facts = append(facts, fmt.Sprintf("Secret %s %s", secret.Name, secret.UID))
			}
		}
		for _, c := range s.Conditions {
			if c.Type != "Responsive" { // That is Crossplane's circuit breaker.
				all[p.String()+" "+string(c.Type)] = []string{string(c.Status), string(c.Reason)}
			}
		}
		all[p.String()] = slices.Compact(facts)
	}
	return all
}

// releasedPolicy returns what the release's nodepool setup prints for the fleet's class.
func releasedPolicy(t *testing.T, source string, f *fleet) *setup.Template {
	t.Helper()
	class := f.in(t).classManifest()
	class.Object["spec"].(map[string]any)["images"] = append(exampleClass(t, f.stage).Spec.Images, trackedImage)

	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", "run", "./cmd/nodepool", "setup", "--output=json", "-")
	cmd.Dir, cmd.Stdin, cmd.Stderr = source, strings.NewReader(string(asJSON(class))), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	template := &setup.Template{}
	must(t, json.Unmarshal(out, template))
	return template
}
