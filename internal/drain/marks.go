package drain

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// The annotations of a Node. They are a stored format.
const (
	// AnnotationCordoned says that the Node's cordon is ours to undo.
	AnnotationCordoned = "nodepool.crossplane.io/cordoned"
	// AnnotationProtected says the same of AnnotationNoScaleDown.
	AnnotationProtected = "nodepool.crossplane.io/protected"
	// AnnotationDraining holds the batch in which the Node is emptied.
	AnnotationDraining = "nodepool.crossplane.io/draining"
	// AnnotationHandover names the Node's group, and the pool that takes over from it.
	AnnotationHandover = "nodepool.crossplane.io/handover"
	// AnnotationNoScaleDown keeps Cluster Autoscaler from removing the Node.
	AnnotationNoScaleDown = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

	yes = "true"
)

// marks are all that we ever do to a Node, beside the pool's labels.
type marks struct {
	cordoned, protected bool
	batch               *batch
	handover            *api.Handover
}

// A batch is a Node's note of when its pods began to leave, and of their workloads.
type batch struct {
	Started time.Time `json:"started"`
	Moved   []moved   `json:"moved,omitempty"`
}

// moved is how many pods of a workload were ready before some were evicted.
type moved struct {
	Workload

	Ready int32 `json:"ready"`
}

// on returns a Node with these marks and no others of ours. What someone else has
// cordoned or protected gets no mark, and so is never undone.
func (m marks) on(node *corev1.Node, labels map[string]string) *corev1.Node {
	n := *node
	n.Labels, n.Annotations = make(map[string]string, len(node.Labels)), make(map[string]string, len(node.Annotations))
	maps.Copy(n.Labels, node.Labels)
	maps.Copy(n.Labels, labels)
	maps.Copy(n.Annotations, node.Annotations)

	switch {
	case m.cordoned && !n.Spec.Unschedulable:
		n.Spec.Unschedulable, n.Annotations[AnnotationCordoned] = true, yes
	case !m.cordoned && n.Annotations[AnnotationCordoned] != "":
		n.Spec.Unschedulable = false
		delete(n.Annotations, AnnotationCordoned)
	}
	switch {
	case m.protected && n.Annotations[AnnotationNoScaleDown] != yes:
		n.Annotations[AnnotationNoScaleDown], n.Annotations[AnnotationProtected] = yes, yes
	case !m.protected && n.Annotations[AnnotationProtected] != "":
		delete(n.Annotations, AnnotationNoScaleDown)
		delete(n.Annotations, AnnotationProtected)
	}
	if delete(n.Annotations, AnnotationDraining); m.batch != nil {
		text, _ := json.Marshal(m.batch) //nolint:errchkjson // It is plain data.
		n.Annotations[AnnotationDraining] = string(text)
	}
	if delete(n.Annotations, AnnotationHandover); m.handover != nil {
		text, _ := json.Marshal(m.handover) //nolint:errchkjson // It is plain data.
		n.Annotations[AnnotationHandover] = string(text)
	}
	return &n
}

func sameMarks(a, b *corev1.Node) bool {
	return a.Spec.Unschedulable == b.Spec.Unschedulable && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.Annotations, b.Annotations)
}

// batchOf returns nil for a Node that is in no batch.
func batchOf(node *corev1.Node) *batch {
	var b batch
	if node == nil || json.Unmarshal([]byte(node.Annotations[AnnotationDraining]), &b) != nil {
		return nil
	}
	return &b
}

// lastBatch returns when the last batch of some members began, and what it has moved.
func lastBatch(members []Member) (started time.Time, all []moved) {
	for _, m := range members {
		b := batchOf(m.Node)
		if b == nil || b.Started.Before(started) {
			continue
		}
		if b.Started.After(started) {
			started, all = b.Started, nil
		}
		for _, w := range b.Moved {
			if i := slices.IndexFunc(all, func(seen moved) bool { return seen.Workload == w.Workload }); i >= 0 {
				all[i].Ready = max(all[i].Ready, w.Ready)
			} else {
				all = append(all, w)
			}
		}
	}
	return started, all
}
