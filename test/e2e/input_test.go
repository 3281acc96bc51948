package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// A refusal is a pool's fields, and what its Valid condition must say of them.
type refusal struct {
	name, fields string
	reason       xpv2.ConditionReason
	words        []string
}

const flatcar = "image: {name: flatcar}"

// badContent is for an Ignition pool whose team has written brokenIgnition.
var badContent = []refusal{
	{"no-secret", "userData: {contentFrom: {secretKeyRef: {name: absent, key: value}}}", api.ReasonContentMissing, []string{"spec.userData.contentFrom", `Secret "absent"`}},
	{"no-key", "userData: {contentFrom: {secretKeyRef: {name: content, key: absent}}}", api.ReasonContentMissing, []string{"spec.userData.contentFrom", `key "absent"`}},
	{"bad-ignition", fromSecret, api.ReasonInvalidSpec, []string{"spec.userData", "storage.files"}},
	{"too-large", "node: {files: [{path: /etc/large, content: " + strings.Repeat("x", 513<<10) + "}]}", api.ReasonInvalidSpec, []string{"spec.node.files", "512 KiB"}},
}

// brokenIgnition has its fault in the marker, which tempts an error to quote it.
const brokenIgnition = `{"ignition": {"version": "3.3.0"}, "storage": {"files": [{"path": "` + marker + `"}]}}`

// refuses checks that each of some new pools is refused, and gets nothing in AWS.
func (tm *team) refuses(refusals []refusal, fields ...string) {
	tm.Helper()
	for _, r := range refusals {
		tm.pool(r.name, append(fields, r.fields)...)
	}
	for _, r := range refusals {
		p := tm.stage.Pool(tm.name, r.name)
		tm.health(tm.await(p, stage.Reason(api.TypeValid, r.reason, r.words...)), argocd.Degraded)
		tm.must(p.InAWS().Empty())
	}
}

func badPools(tm *team) {
	tm.secret(brokenIgnition)
	tm.refuses(append([]refusal{{"no-class", "className: absent", api.ReasonClassNotFound, []string{"spec.className", `"absent"`}}}, badContent...), flatcar)
	resources, err := tm.stage.Resources(tm.Context(), tm.name)
	tm.must(err)
	for _, r := range resources {
		if r.GetKind() != api.NodePoolKind {
			tm.Errorf("%s %s was composed for a pool that is not valid", r.GetKind(), r.GetName())
		}
	}
	tm.showsNoSecret(tm.Context())

	// Mending the Secret is enough: the pool itself needs no edit.
	tm.secret(strings.Replace(brokenIgnition, marker, "/etc/"+marker, 1))
	tm.await(tm.stage.Pool(tm.name, "bad-ignition"), stage.Settled)
}

func badEdits(tm *team) {
	const good = `userData: {storage: S3, content: '{"ignition": {"version": "3.3.0"}}'}`
	tm.secret(brokenIgnition)
	tm.settle(flatcar, good)
	before := inventory(tm.web)
	for _, r := range badContent {
		tm.pool("web", flatcar, "{size: {min: 1, max: 1}, labels: {edited: 'yes'}}", r.fields)
		tm.health(tm.await(tm.web, stage.Ready, stage.Synced, stage.Reason(api.TypeValid, r.reason, r.words...)), argocd.Degraded)
		tm.showsNoSecret(tm.Context())
	}
	tm.awaitPolls(tm.web)
	tm.health(tm.settle(flatcar, good), argocd.Healthy)
	if diff := cmp.Diff(before, inventory(tm.web)); diff != "" {
		tm.Errorf("bad edits changed AWS (-before +after):\n%s", diff)
	}

	// Room for more nodes is the one thing that an invalid pool may still change.
	tm.pool("web", flatcar, "size: {min: 3, max: 9}", badContent[0].fields)
	tm.eventually(func(context.Context) error {
		if size := tm.group(tm.web).Size; size.Min != 3 || size.Max != 9 {
			return fmt.Errorf("got size %+v, want the larger one", size)
		}
		return nil
	})
	tm.await(tm.web, stage.Ready, stage.Reason(api.TypeValid, badContent[0].reason))
	if n := rolls(tm.group(tm.web)); n != 0 {
		tm.Errorf("got %d rolls, want none", n)
	}
}

func admission(tm *team) {
	refused := func(o *unstructured.Unstructured, want string) {
		tm.Helper()
		if err := apply(tm.Context(), tm.stage.Client, o, client.DryRunAll); !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), want) {
			tm.Errorf("%s: got %v, want a refusal that says %q", o.GetKind(), err, want)
		}
	}
	for _, kind := range []string{api.NodePoolKind, api.NodePoolClaimKind} {
		for fields, want := range map[string]string{
			"size: {min: 3, max: 2}":                                "min must not exceed max",
			"instanceTypes: []":                                     "spec.instanceTypes",
			"image: {name: golden, family: AL2023}":                 "not both",
			"image: {family: Ignition}":                             "EKS has no image of this family",
			"node: {proxy: {noProxy: [a]}}":                         "set http, https or both",
			"node: {files: [{path: /a}]}":                           "set one of content, contentBase64 and contentFrom",
			"userData: {contentFrom: {}}":                           "set one of secretKeyRef and configMapKeyRef",
			"userData: {onChange: NewNodesOnly, storage: Inline}":   "always in S3",
			"taints: [{key: a, effect: Never}]":                     "spec.taints[0].effect",
			"rollout: {override: {change: the-one-that-is-queued}}": "spec.rollout.override.change",
		} {
			refused(tm.poolManifest(kind, "new", fields), want)
		}
		// A class that does not exist keeps these two out of AWS.
		name := strings.ToLower(kind)
		tm.must(apply(tm.Context(), tm.editor, tm.poolManifest(kind, name, "className: absent")))
		refused(tm.poolManifest(kind, name, "className: other"), "className is immutable")
	}
	for fields, want := range map[string]string{
		"region: us-east-1":        "region is immutable",
		"clusterName: other":       "clusterName is immutable",
		"storage: {bucket: other}": "storage is immutable",
		"nodeRoleArn: arn:aws:iam::444455556666:role/prod-node": "account",
		"images: [{name: a, family: AL2023}]":                   "set one of id and ssmParameter",
	} {
		refused(tm.classManifest(fields), want)
	}
}

func (tm *team) awaitClassDegraded(reason xpv2.ConditionReason, words string) (class *api.NodePoolClass) {
	tm.Helper()
	tm.eventually(func(ctx context.Context) error {
		class = &api.NodePoolClass{}
		if err := tm.stage.Client.Get(ctx, client.ObjectKey{Name: tm.name}, class); err != nil {
			return err
		}
		if c := class.Status.GetCondition(api.TypeDegraded); c.Reason != reason || !strings.Contains(c.Message, words) {
			return fmt.Errorf("the class's Degraded is %s (%s), want %s with %q", c.Reason, c.Message, reason, words)
		}
		return nil
	})
	return class
}

func assumedRole(tm *team) {
	const role = "arn:aws:iam::" + awssim.DefaultAccount + ":role/nodepool-provider"
	tm.aws.RequireExternalID(role, "right")
	configure := func(externalID string) {
		tm.must(tm.stage.Apply(tm.Context(), fmt.Sprintf(`
apiVersion: nodepool.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: %[1]s}
spec:
  endpoint: %[2]q
  credentials: {source: Secret, secretRef: {namespace: %[1]s, name: content, key: value}}
  assumeRoleChain: [{roleArn: %[3]q, externalId: %[4]s}]`, tm.name, tm.stage.Endpoint(), role, externalID)))
	}
	tm.secret("[default]\naws_access_key_id = OTHER\naws_secret_access_key = " + marker + "\n")
	configure("wrong")
	ref := "providerConfigRef: {name: " + tm.name + "}"
	edited := tm.classManifest(ref)
	tm.must(apply(tm.Context(), tm.stage.Client, edited))
	tm.health(edited, argocd.Progressing)
	tm.health(tm.awaitClassDegraded(api.ReasonLookupFailed, "AssumeRole"), argocd.Degraded)

	configure("right")
	tm.class(ref)
	tm.health(tm.awaitClassSettled(), argocd.Healthy)
	tm.settle(script("a"))
	writes := 0
	for _, call := range tm.aws.Calls() {
		if !call.Write || call.Service == awssim.STS {
			continue
		}
		input, err := json.Marshal(call.Input)
		tm.must(err)
		ours := strings.Contains(string(input), tm.name)
		if assumed := strings.Contains(call.Principal, "assumed-role/nodepool-provider/"); ours && !assumed {
			tm.Errorf("%s was called as %s", call.Operation, call.Principal)
		} else if ours {
			writes++
		}
	}
	if writes < 3 {
		tm.Errorf("the role made %d writes, want at least an object, a template and a group", writes)
	}
}

// awaitClassSettled returns the class once its edit has reached all of its pools.
func (tm *team) awaitClassSettled() (class *api.NodePoolClass) {
	tm.Helper()
	tm.eventually(func(ctx context.Context) (err error) {
		if class, err = tm.stage.AwaitClass(ctx, tm.name); err != nil {
			return err
		}
		if c := class.Status.GetCondition(api.TypeProgressing); c.Reason != api.ReasonSettled || c.ObservedGeneration != class.Generation {
			return fmt.Errorf("want the class to be settled, got %+v", c)
		}
		return nil
	})
	return class
}
