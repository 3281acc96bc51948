package drain

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// Nothing in AWS ties an old group to the pool that takes over from it, and a withdrawn
// handover leaves no trace in the class. So each of its Nodes says whose marks it has.

// handoverOf returns nil for a Node that is in no handover.
func handoverOf(node *corev1.Node) *api.Handover {
	if node == nil || node.Annotations[AnnotationHandover] == "" {
		return nil
	}
	var h api.Handover
	if json.Unmarshal([]byte(node.Annotations[AnnotationHandover]), &h) != nil {
		return nil
	}
	return &h
}

// InHandover reports whether a member's Node is marked as handed over to some pool.
func (m Member) InHandover() bool { return handoverOf(m.Node) != nil }

// HandedOver returns the Nodes that are marked as handed over to the pool, by name.
func (v *View) HandedOver() []Member {
	var members []Member
	for instance, nodes := range v.Nodes {
		for _, n := range nodes {
			if h := handoverOf(n); h != nil && h.To == v.Pool {
				members = append(members, Member{Group: h.NodeGroup, Instance: instance, Node: n})
			}
		}
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Node.Name, b.Node.Name) })
	return members
}

// TakenByAnother reports whether one of some members is being handed over to another pool.
func (v *View) TakenByAnother(members []Member) bool {
	return slices.ContainsFunc(members, func(m Member) bool {
		h := handoverOf(m.Node)
		return h != nil && h.To != v.Pool
	})
}

// marked returns a member's Node as an order wants it. The marks of a handover are the
// taker's alone to undo, so a pool whose own group is handed over leaves them.
func (v *View) marked(m Member, want marks, foreign bool) *corev1.Node {
	labels, h := v.Labels, handoverOf(m.Node)
	if foreign {
		labels = nil
	}
	switch {
	case h != nil && (!foreign || h.To != v.Pool):
		want = marks{cordoned: true, protected: true, batch: cmp.Or(want.batch, batchOf(m.Node)), handover: h}
	case foreign && want.cordoned:
		want.handover = &api.Handover{NodeGroup: m.Group, To: v.Pool}
	}
	return want.on(m.Node, labels)
}
