package e2e

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

var composedKinds = []schema.GroupVersionKind{
	corev1.SchemeGroupVersion.WithKind("Secret"),
	mr.GroupVersion.WithKind(mr.ObjectKind), mr.GroupVersion.WithKind(mr.LaunchTemplateKind), mr.GroupVersion.WithKind(mr.NodeGroupKind),
}

// restored loses the control plane, and fills a new one from a dump that keeps
// owner references. The composed resources go in first, so that the garbage
// collector finds them without their owners.
func restored(st *site) {
	composed := st.dump(composedKinds...)
	owners := st.dump(api.GroupVersion.WithKind(api.NodePoolKind), api.GroupVersion.WithKind(api.XNodePoolKind), api.GroupVersion.WithKind(api.NodePoolClaimKind))
	st.must(st.stage.Rebuild(st.Context()))
	st.enrol()
	st.restore(composed)
	st.awaitStill("restoring the composed resources")
	st.restore(owners)
	st.awaitStill("restoring their owners")
	st.recovers()
}

func (tm *team) dump(kinds ...schema.GroupVersionKind) (all []unstructured.Unstructured) {
	tm.Helper()
	for _, kind := range kinds {
		var list unstructured.UnstructuredList
		list.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		tm.must(tm.stage.Client.List(tm.Context(), &list, client.InNamespace(tm.name)))
		all = append(all, list.Items...)
	}
	return all
}

// restore creates objects as they were dumped. Like some backup tools, it puts their status back too.
func (tm *team) restore(dump []unstructured.Unstructured) {
	tm.Helper()
	for _, o := range dump {
		status, err := json.Marshal(map[string]any{"status": o.Object["status"]})
		tm.must(err)
		o.SetResourceVersion("")
		o.SetUID("")
		tm.must(client.IgnoreAlreadyExists(tm.stage.Client.Create(tm.Context(), &o)))
		// A Secret has no status, and the garbage collector may have been quick.
		tm.must(client.IgnoreNotFound(tm.stage.Client.Status().Patch(tm.Context(), &o, client.RawPatch(types.MergePatchType, status))))
	}
}
