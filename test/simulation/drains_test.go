package simulation

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// Promise 11 and the health gates: the checks on what happens to pods and Nodes.

// drains is what the checks remember.
type drains struct {
	blockers []workloadsim.Workload
	// cordoned and protected are the Nodes that a person has marked.
	cordoned, protected map[string]bool
	// born is when each group was created, and proven says that one of its Nodes has been healthy. Both are by ARN.
	born   map[string]time.Time
	proven map[string]bool
	// unrecovered are the evictions since the last action whose workloads have not been as ready since.
	unrecovered []move
	// kills, evictions and patches count those that have been judged.
	kills, evictions, patches int
}

type move struct {
	workloadsim.Eviction

	readyBefore int
}

func (h *history) watchCluster() {
	h.drains = drains{cordoned: map[string]bool{}, protected: map[string]bool{}, born: map[string]time.Time{}, proven: map[string]bool{}}
	h.AfterClusterWrite = func(r *http.Request, status int) {
		if r.Method == http.MethodPatch && status == http.StatusOK {
			h.drains.patches++
			h.checkPatch(path.Base(r.URL.Path))
		}
		all := h.Cluster.Evictions()
		for _, e := range all[h.drains.evictions:] {
			if !e.ByEKS {
				h.checkEviction(e)
			}
		}
		h.drains.evictions = len(all)
	}
}

// poolOf returns the pool and the group of a machine. The pool is nil for a group that was made by hand.
func (h *history) poolOf(s awssim.Snapshot, m awssim.Machine) (*poolModel, *awssim.Group) {
	if g := s.Group(m.Group); g != nil && !g.Foreign {
		return h.owner(g), g
	}
	return nil, nil
}

// checkPods runs whenever anything has happened.
func (h *history) checkPods() {
	if h.Cluster == nil {
		return
	}
	all := h.Cluster.Kills()
	for _, k := range all[h.drains.kills:] {
		h.note("    %s", k)
		if p, _ := h.poolOf(h.AWS.Snapshot(), k.Node.Machine); p != nil && !h.mayKill(p, k) {
			h.violate("promise 11: %s", k)
		}
	}
	h.drains.kills = len(all)
	h.drains.unrecovered = slices.DeleteFunc(h.drains.unrecovered, func(m move) bool { return h.Cluster.Ready(m.Pod.Workload) >= m.readyBefore })
}

func (h *history) mayKill(p *poolModel, k workloadsim.Kill) bool {
	switch k.Cause {
	case awssim.ByHand, awssim.ByChance, awssim.ByEKS:
		return true
	case awssim.ByConfigUpdate:
		return p.forced || h.justScaled(p)
	default:
		return p.forced
	}
}

// justScaled reports whether a size may have changed between the provider's look and
// the end of its update. EKS has no conditional write.
func (h *history) justScaled(p *poolModel) bool {
	const window = time.Minute
	return time.Since(p.scaledAt) < window || (h.Cluster != nil && time.Since(h.Cluster.LastScaleUp()) < window)
}

// noteCrowding remembers that a shrink has had cause, since the size that shows it soon falls.
func (h *history) noteCrowding(s awssim.Snapshot) {
	for _, p := range h.pools {
		p.crowded = p.crowded || slices.ContainsFunc(groupsOf(s, p), func(g awssim.Group) bool { return g.Size.Desired > p.leastMax })
	}
}

// noteHealth must run before anything that can take a healthy Node away.
func (h *history) noteHealth(s awssim.Snapshot) {
	for _, n := range h.Cluster.Nodes() {
		if g := s.Group(n.Machine.Group); g != nil && n.Healthy {
			h.drains.proven[g.ARN] = true
		}
	}
}

func (h *history) checkPatch(name string) {
	s, nodes := h.AWS.Snapshot(), h.Cluster.Nodes()
	at := slices.IndexFunc(nodes, func(n workloadsim.Node) bool { return n.Name == name })
	if at < 0 {
		return
	}
	n := nodes[at]
	h.note("    patch %s of %s: cordoned=%t %v", name, n.Machine.Group, n.Cordoned, n.Annotations)
	p, g := h.checkReach(s, n, "a patch")
	switch {
	case p == nil:
	case h.drains.cordoned[name] && !n.Cordoned, h.drains.protected[name] && n.Annotations[workloadsim.ScaleDownDisabled] == "":
		h.violate("promise 8: a person's mark was taken off %s", name)
	case n.Cordoned && !h.drains.cordoned[name]:
		h.checkGate(s, p, g, "a cordon of "+name)
	}
}

// checkReach holds for any write to the cluster: it is to a pool's Node, from the control plane that has the pool.
func (h *history) checkReach(s awssim.Snapshot, n workloadsim.Node, what string) (*poolModel, *awssim.Group) {
	p, g := h.poolOf(s, n.Machine)
	switch {
	case p == nil:
		h.violate("promise 8: %s reached %s of %s, which is no pool's", what, n.Name, n.Machine.Group)
	case h.Caller() == h.old && h.superseded(p):
		h.violate("promise 9: %s of %s came from a control plane that was superseded", what, n.Name)
	}
	return p, g
}

// drainsInPlace reports whether a group may have cause to drain other than a successor.
func drainsInPlace(p *poolModel, g *awssim.Group) bool {
	failed := g.Status == ekstypes.NodegroupStatusCreateFailed || g.Status == ekstypes.NodegroupStatusDeleteFailed
	return failed || p.leaving || p.retainted || p.crowded || g.Size.Desired > p.leastMax
}

// successors returns the pool's groups that were created after one.
func (h *history) successors(s awssim.Snapshot, p *poolModel, g *awssim.Group) []awssim.Group {
	return slices.DeleteFunc(groupsOf(s, p), func(other awssim.Group) bool { return !h.drains.born[other.ARN].After(h.drains.born[g.ARN]) })
}

// replaced reports whether a group is the oldest of several. A newer one is drained when its change is taken back.
func (h *history) replaced(s awssim.Snapshot, p *poolModel, g *awssim.Group) bool {
	others := len(groupsOf(s, p)) - 1
	return others > 0 && len(h.successors(s, p, g)) == others
}

// checkGate holds that no old Node is touched before a new one is healthy.
func (h *history) checkGate(s awssim.Snapshot, p *poolModel, g *awssim.Group, what string) {
	h.noteHealth(s)
	if h.replaced(s, p, g) && !drainsInPlace(p, g) && !p.forced &&
		!slices.ContainsFunc(h.successors(s, p, g), func(next awssim.Group) bool { return h.drains.proven[next.ARN] || next.Size.Desired == 0 }) {
		h.violate("promise 12: %s in %s came before any new Node was healthy", what, g.Name)
	}
}

func (h *history) checkEviction(e workloadsim.Eviction) {
	s, what := h.AWS.Snapshot(), "the eviction of "+e.Pod.Name
	h.note("    evict %s from %s of %s", e.Pod.Name, e.Node.Name, e.Node.Machine.Group)
	p, g := h.checkReach(s, e.Node, what)
	if p == nil || p.forced {
		return
	}
	if slices.ContainsFunc(h.drains.blockers, func(w workloadsim.Workload) bool {
		return w.Name == e.Pod.Workload && (w.Kind == workloadsim.Bare || w.Annotations != nil)
	}) && !e.Pod.Succeeded && !e.Node.Dead {
		h.violate("promise 11: %s, which was to be waited for", what)
	}
	if drainsInPlace(p, g) {
		return
	}
	if len(groupsOf(s, p)) == 1 && time.Since(p.brokenAt) > propagation {
		h.violate("promise 11: nothing asked for %s from %s", what, g.Name)
	}
	if h.checkGate(s, p, g, what); !h.replaced(s, p, g) {
		return
	}
	if brake := h.brake(p, true); brake != "" {
		h.violate("promise 10: %s came while %s", what, brake)
	}
	h.checkBatch(p, e)
}

// checkBatch holds that no batch follows one whose pods have gone to Nodes on which they do not work.
func (h *history) checkBatch(p *poolModel, e workloadsim.Eviction) {
	nodes, earlier := h.Cluster.Nodes(), map[string]bool{}
	broken := func(pod workloadsim.Pod) bool {
		return slices.ContainsFunc(nodes, func(n workloadsim.Node) bool { return n.Name == pod.Node && n.Flaw == workloadsim.BreaksWorkloads })
	}
	for _, m := range h.drains.unrecovered {
		// A batch is noted on its Nodes, and is forgotten if something else takes them away.
		noted := slices.ContainsFunc(nodes, func(n workloadsim.Node) bool { return n.Name == m.Node.Name })
		if noted && m.Node.Machine.Group == e.Node.Machine.Group &&
			slices.ContainsFunc(h.Cluster.Pods(), func(pod workloadsim.Pod) bool { return pod.Workload == m.Pod.Workload && broken(pod) }) {
			earlier[m.Node.Name] = true
		}
	}
	if !earlier[e.Node.Name] && len(earlier) >= p.care.batch {
		h.violate("promise 12: %s was drained after a batch whose workloads had not recovered", e.Node.Name)
	}
	if e.Pod.Ready {
		h.drains.unrecovered = append(h.drains.unrecovered, move{e, h.Cluster.Ready(e.Pod.Workload) + 1})
	}
}

// checkSoak holds for the old group of a replacement, when it is deleted.
func (h *history) checkSoak(s awssim.Snapshot, p *poolModel, g *awssim.Group) {
	if p.care == nil || p.forced || !h.replaced(s, p, g) {
		return
	}
	if p.care.manual && p.care.approved == "" {
		h.violate("%s was deleted with no approval", g.Name)
	}
	if !slices.ContainsFunc(h.successors(s, p, g), func(next awssim.Group) bool { return time.Since(h.drains.born[next.ARN]) >= p.care.soak }) {
		h.violate("%s was deleted before its soak of %s could have passed", g.Name, p.care.soak)
	}
}

// attempts are the changes that have started since one was last asked for.
type attempts struct {
	targets []string
	// asked is what the pool's count was after the last of them.
	asked int
	// undoable is true while the last has not been rolled back.
	undoable bool
	// successor is the group that last began to replace another.
	successor *awssim.Group
}

func targetOf(g *awssim.Group, v awssim.Version, release string) string {
	return fmt.Sprint(v.Description, release, g.InstanceTypes, g.Subnets)
}

// rollsBack reports whether a roll is the one that onFailure allows: back to what the group has run.
func rollsBack(p *poolModel, g *awssim.Group, to awssim.Update) bool {
	return p.care != nil && p.care.rollback && p.attempts.undoable && slices.Contains(p.ran, targetOf(g, to.Template, to.Release))
}

// checkAttempt holds that a change that was rolled back is not tried again unasked.
func (h *history) checkAttempt(p *poolModel, what, target string) {
	a := &p.attempts
	if p.asked > a.asked {
		a.targets = nil
	}
	if p.care != nil && p.care.rollback && slices.Contains(a.targets, target) {
		h.violate("promise 12: %s tried a change again, unasked", what)
	}
	a.targets, a.asked, a.undoable = append(a.targets, target), p.asked-1, true
}

// marks says what the provider has left on a Node, if anything.
func (h *history) marks() string {
	if h.Cluster == nil {
		return ""
	}
	for _, n := range h.Cluster.Nodes() {
		if n.Cordoned && !h.drains.cordoned[n.Name] {
			return "Node " + n.Name + " stays cordoned"
		}
		for key := range n.Annotations {
			if strings.HasPrefix(key, ourPrefix) || !h.drains.protected[n.Name] {
				return fmt.Sprintf("Node %s keeps its marks %v", n.Name, n.Annotations)
			}
		}
	}
	return ""
}
