package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	staging "github.com/crossplane-contrib/nodepool/internal/fleet"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

func guardrails(tm *team) {
	const fixed = "{tags: {owner: platform}, node: {files: [{path: /etc/audit.conf, content: strict}]}}"
	tm.class(fixed, `policy: {instanceTypes: ["m6i.*"], maxSize: 10}`)
	refusals := []refusal{
		{"type", "instanceTypes: [p5.48xlarge]", api.ReasonPolicyViolated, []string{"policy.instanceTypes", "m6i.*"}},
		{"size", "size: {max: 11}", api.ReasonPolicyViolated, []string{"policy.maxSize", "10"}},
		{"class-tag", "tags: {owner: us}", api.ReasonPolicyViolated, []string{"spec.tags[owner]", "platform"}},
		{"own-tag", "tags: {nodepool.crossplane.io/namespace: other}", api.ReasonInvalidSpec, []string{"spec.tags[nodepool.crossplane.io/namespace]"}},
	}
	for capability, fields := range map[api.Capability]string{
		api.AllowProxy:           `node: {proxy: {http: "http://proxy.example:3128"}}`,
		api.AllowTrustedCAs:      "node: {trustedCAs: [{name: a, content: a}]}",
		api.AllowRegistryMirrors: `node: {registryMirrors: [{registry: docker.io, endpoints: ["https://mirror.example"]}]}`,
		api.AllowKubelet:         "node: {kubelet: {flags: [--v=3]}}",
		api.AllowFiles:           "node: {files: [{path: /etc/a, content: a}]}",
		api.AllowUnits:           "node: {units: [{name: a.service, content: '[Service]'}]}",
		api.AllowScripts:         "node: {scripts: [{name: a, content: '#!/bin/sh'}]}",
		api.AllowUserData:        script("a"),
		api.AllowSSHKeyName:      "sshKeyName: mine",
		api.AllowMetadataOptions: "metadataOptions: {hopLimit: 2}",
	} {
		refusals = append(refusals, refusal{strings.ToLower(string(capability)), fields, api.ReasonPolicyViolated, []string{"policy.allow", string(capability)}})
	}
	tm.refuses(refusals)
	tm.must(tm.editor.DeleteAllOf(tm.Context(), tm.object(api.NodePoolKind, ""), client.InNamespace(tm.name)))

	tm.class(fixed)
	tm.refuses([]refusal{
		{"class-file", "node: {files: [{path: /etc/audit.conf, content: lax}]}", api.ReasonPolicyViolated, []string{"would undo"}},
		// The provider's credentials are in a Secret of this name, in another namespace.
		{"elsewhere", "userData: {contentFrom: {secretKeyRef: {name: aws, key: credentials}}}", api.ReasonContentMissing, []string{tm.name}},
	})
	tm.class(`policy: {namespaces: ["team-*"]}`)
	tm.refuses([]refusal{{"namespace", "", api.ReasonPolicyViolated, []string{"policy.namespaces", "team-*"}}})
}

func tightenedPolicy(tm *team) {
	tm.settle(script("a"))
	before := inventory(tm.web)
	tm.class(`policy: {namespaces: [other], instanceTypes: ["c7g.*"], maxSize: 1}`)
	tm.await(tm.web, stage.Ready, stage.Reason(api.TypeValid, api.ReasonPolicyViolated, "policy.namespaces", "policy.instanceTypes", "policy.maxSize", "policy.allow"))
	tm.awaitPolls(tm.web)
	if diff := cmp.Diff(before, inventory(tm.web)); diff != "" {
		tm.Errorf("tightening the policy changed AWS (-before +after):\n%s", diff)
	}
	tm.cannotBypassPolicy()
}

// cannotBypassPolicy checks that the team can write neither its class nor a managed resource.
func (tm *team) cannotBypassPolicy() {
	tm.Helper()
	resources, err := tm.stage.Resources(tm.Context(), tm.name)
	tm.must(err)
	kinds := map[string]bool{}
	for _, r := range append(resources, *tm.classManifest()) {
		if r.GetKind() == api.NodePoolKind {
			continue
		}
		kinds[r.GetKind()] = true
		for verb, err := range map[string]error{
			"create": tm.editor.Create(tm.Context(), r.DeepCopy()),
			"update": tm.editor.Update(tm.Context(), r.DeepCopy()),
			"patch":  tm.editor.Patch(tm.Context(), r.DeepCopy(), client.MergeFrom(&r)),
			"status": tm.editor.Status().Update(tm.Context(), r.DeepCopy()),
			"delete": tm.editor.Delete(tm.Context(), r.DeepCopy()),
		} {
			if !apierrors.IsForbidden(err) {
				tm.Errorf("%s of a %s: got %v, want it forbidden", verb, r.GetKind(), err)
			}
		}
	}
	if len(kinds) != 4 {
		tm.Errorf("tried %v, want the class and the three managed kinds", kinds)
	}
}

// tracked applies a pool or a claim with the marks of both of Argo CD's tracking methods.
func (tm *team) tracked(kind, name string, fields ...string) *unstructured.Unstructured {
	tm.Helper()
	o := tm.poolManifest(kind, name, fields...)
	o.SetLabels(map[string]string{"app.kubernetes.io/instance": "argo-app", "argocd.argoproj.io/instance": "argo-app"})
	o.SetAnnotations(map[string]string{
		"argocd.argoproj.io/tracking-id": fmt.Sprintf("argo-app:%s/%s:%s/%s", api.GroupVersion.Group, kind, tm.name, name),
		"argocd.argoproj.io/sync-wave":   "3",
	})
	tm.must(apply(tm.Context(), tm.editor, o))
	return o
}

// awaitClaim returns the claim named web once it passes a pool's checks.
func (tm *team) awaitClaim(checks ...stage.Check) (claim *unstructured.Unstructured) {
	tm.Helper()
	tm.eventually(func(ctx context.Context) error {
		claim = tm.object(api.NodePoolClaimKind, "web")
		pool := &api.NodePool{}
		errs := errors.Join(tm.editor.Get(ctx, client.ObjectKeyFromObject(claim), claim), runtime.DefaultUnstructuredConverter.FromUnstructured(claim.Object, pool))
		for _, check := range checks {
			errs = errors.Join(errs, check(pool))
		}
		return errs
	})
	return claim
}

func claim(tm *team) {
	tm.tracked(api.NodePoolKind, "plain", script("a"))
	tm.health(tm.tracked(api.NodePoolClaimKind, "web", script("a")), argocd.Progressing)
	tm.health(tm.awaitClaim(stage.Settled), argocd.Healthy)
	tm.runs(tm.web, tm.await(tm.web, stage.Settled).Status.CurrentRevision)
	tm.await(tm.stage.Pool(tm.name, "plain"), stage.Settled)
	tm.composedAreUntracked()

	tm.health(tm.tracked(api.NodePoolClaimKind, "web", script("b"), "rollout: {paused: true}"), argocd.Progressing)
	tm.health(tm.awaitClaim(stage.Ready, stage.Reason(api.TypeProgressing, api.ReasonPaused)), argocd.Healthy)

	tm.tracked(api.NodePoolClaimKind, "web", script("a"), "sshKeyName: mine")
	tm.health(tm.awaitClaim(stage.Reason(api.TypeValid, api.ReasonPolicyViolated, "policy.allow")), argocd.Degraded)
	if n := rolls(tm.group(tm.web)); n != 0 {
		tm.Errorf("got %d rolls, want none", n)
	}

	claim := tm.object(api.NodePoolClaimKind, "web")
	tm.must(tm.editor.Delete(tm.Context(), claim))
	tm.awaitGone(claim)
	tm.must(tm.web.InAWS().Empty())
}

// composedAreUntracked checks that Argo CD would take no composed resource for its own, and prune it.
func (tm *team) composedAreUntracked() {
	tm.Helper()
	resources, err := tm.stage.Resources(tm.Context(), tm.name)
	tm.must(err)
	var secrets corev1.SecretList
	tm.must(tm.stage.Client.List(tm.Context(), &secrets, client.InNamespace(tm.name), client.HasLabels{mr.LabelPool}))
	var composed []client.Object
	for i := range resources {
		if len(resources[i].GetOwnerReferences()) > 0 {
			composed = append(composed, &resources[i])
		}
	}
	for i := range secrets.Items {
		composed = append(composed, &secrets.Items[i])
	}
	if want := 1 + 2*4; len(composed) != want {
		tm.Errorf("got %d composed resources, want %d: the claim's pool, and four for each pool", len(composed), want)
	}
	for _, o := range composed {
		// Argo CD does not look into the annotation in which a pool keeps its claim's labels.
		annotations := o.GetAnnotations()
		delete(annotations, staging.AnnotationClaimLabels)
		marks, err := json.Marshal([]any{o.GetLabels(), annotations})
		tm.must(err)
		if strings.Contains(string(marks), "argo") {
			tm.Errorf("%s has Argo CD's marks: %s", o.GetName(), marks)
		}
	}
}

// takeover gives a claim the name of a pool that exists.
func takeover(tm *team) {
	first := tm.settle()
	before := inventory(tm.web)
	claim := tm.poolManifest(api.NodePoolClaimKind, "web", "size: {min: 3, max: 9}")
	tm.must(apply(tm.Context(), tm.editor, claim))
	// Crossplane's own edits of a new claim's spec are each read a moment later.
	tm.eventually(func(context.Context) error {
		if got, message := argocd.Health(tm.awaitClaim(stage.Reason(api.TypeValid, api.ReasonInvalidSpec, "already a NodePool"))); got != argocd.Degraded {
			return fmt.Errorf("the claim's health is %s (%s)", got, message)
		}
		return nil
	})
	tm.must(tm.editor.Delete(tm.Context(), claim))
	tm.awaitGone(claim)

	if pool := tm.await(tm.web, stage.Settled); pool.UID != first.UID || pool.Generation != first.Generation || len(pool.OwnerReferences) > 0 || pool.DeletionTimestamp != nil {
		tm.Errorf("the claim changed the pool: %+v", pool.ObjectMeta)
	}
	if diff := cmp.Diff(before, inventory(tm.web)); diff != "" {
		tm.Errorf("the claim changed AWS (-before +after):\n%s", diff)
	}
}
