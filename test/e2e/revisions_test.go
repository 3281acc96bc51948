package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/artifacts/argocd"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// thereAndBack goes from A to B to A, which needs no third version or object.
func thereAndBack(tm *team) {
	tm.health(tm.pool("web", script("a")), argocd.Progressing) // It has no status yet.
	a := tm.await(tm.web, stage.Settled)
	tm.health(a, argocd.Healthy)

	release := tm.aws.Hold(tm.work(awssim.VersionUpdate))
	defer release()
	tm.health(tm.pool("web", script("b")), argocd.Progressing) // Its status is of the last spec.
	tm.health(tm.await(tm.web, stage.Ready, stage.Reason(api.TypeProgressing, api.ReasonRolling)), argocd.Progressing)
	release()
	b := tm.await(tm.web, stage.Settled)
	tm.runs(tm.web, b.Status.CurrentRevision)

	again := tm.settle(script("a"))
	if diff := cmp.Diff(a.Status.LaunchTemplate, again.Status.LaunchTemplate); diff != "" {
		tm.Errorf("A's template version is not used again (-first +again):\n%s", diff)
	}
	tm.runs(tm.web, a.Status.CurrentRevision)
	for _, o := range tm.versions(tm.web, 2).Objects {
		if len(o.Versions) != 1 {
			tm.Errorf("%s was written %d times, want once", o.Key, len(o.Versions))
		}
	}
	if n := rolls(tm.group(tm.web)); n != 2 {
		tm.Errorf("got %d rolls, want 2", n)
	}
	out := tm.status(tm.web, again.Status.NodeGroup.Name, a.Status.CurrentRevision, b.Status.CurrentRevision, "History")
	if strings.Contains(out, "latest edit") {
		tm.Errorf("nodepool status takes a settled pool for stale:\n%s", out)
	}
}

func secretScript(word string) string {
	return "#!/bin/bash\necho " + marker + " " + word + "\n"
}

// holds reports whether a pool's object of a revision has a word from a Secret.
func holds(p stage.Pool, revision, word string) bool {
	return slices.ContainsFunc(p.InAWS().Objects, func(o awssim.Object) bool {
		return strings.HasSuffix(o.Key, revision) && o.Current != nil &&
			slices.ContainsFunc(awssim.Decode(o.Current.Body), func(part []byte) bool { return bytes.Contains(part, []byte(marker+" "+word)) })
	})
}

func rotatedSecret(tm *team) {
	tm.secret(secretScript("first"))
	first := tm.settle(fromSecret).Status.CurrentRevision
	tm.secret(secretScript("second"))
	second := tm.await(tm.web, stage.Past(first), stage.Settled).Status.CurrentRevision

	tm.runs(tm.web, second)
	tm.versions(tm.web, 2)
	if !holds(tm.web, first, "first") || !holds(tm.web, second, "second") {
		tm.Error("each revision's object must hold the Secret's value of its time")
	}
}

// rotatedToken changes content that is for new nodes only.
func rotatedToken(tm *team) {
	tm.secret(secretScript("first"))
	revision := tm.settle("userData: {onChange: NewNodesOnly, contentFrom: {secretKeyRef: {name: content, key: value}}}").Status.CurrentRevision
	tm.secret(secretScript("second"))
	tm.eventually(func(context.Context) error {
		if !holds(tm.web, revision, "second") {
			return errors.New("the object does not hold the new token")
		}
		return nil
	})
	tm.await(tm.web, stage.Settled)
	tm.versions(tm.web, 1)
	if n := rolls(tm.group(tm.web)); n != 0 {
		tm.Errorf("got %d rolls, want none", n)
	}
}

func restoredObject(tm *team) {
	tm.settle(script("a"))
	object := tm.versions(tm.web, 1).Objects[0]
	for _, damage := range []any{
		&s3.DeleteObjectInput{Bucket: &object.Bucket, Key: &object.Key},
		&s3.PutObjectInput{Bucket: &object.Bucket, Key: &object.Key, Body: strings.NewReader("altered")},
	} {
		_, err := tm.aws.Console(damage)
		tm.must(err)
		tm.eventually(func(context.Context) error {
			if now := tm.aws.Snapshot().Object(object.Key); now == nil || now.Current == nil || now.Current.SHA256 != object.Current.SHA256 {
				return fmt.Errorf("the object is not restored after %T", damage)
			}
			return nil
		})
	}
	tm.await(tm.web, stage.Settled)
	if n := rolls(tm.group(tm.web)); n != 0 {
		tm.Errorf("got %d rolls, want none", n)
	}
}

// offload shows that the simulator finds the object in every family's stub.
// Where it found none, its instances would check nothing.
func offload(tm *team) {
	tm.secret(marker)
	const secret = "contentFrom: {secretKeyRef: {name: content, key: value}}"
	const linux, windows = "node: {files: [{path: /etc/token, " + secret + "}]}", `node: {files: [{path: 'C:\token', ` + secret + "}]}"
	pools := map[string][]string{
		"al2023":       {linux},
		"golden":       {"image: {name: golden}", linux},
		"al2":          {"image: {name: al2}", linux},
		"ubuntu":       {"image: {name: ubuntu}", linux},
		"flatcar":      {"image: {name: flatcar}", linux},
		"windows":      {"image: {family: Windows}", windows},
		"bottlerocket": {"image: {family: Bottlerocket}", `userData: {storage: S3, content: "[settings]\nmotd = 'hello'\n"}`},
	}
	for name, fields := range pools {
		tm.pool(name, fields...)
	}
	for name := range pools {
		p := tm.stage.Pool(tm.name, name)
		tm.await(p, stage.Settled)
		if refs := tm.versions(p, 1).Versions()[0].References; len(refs) == 0 || len(refs[0].Checksums) == 0 {
			tm.Errorf("%s: the stub names %v, want an object with its checksum", name, refs)
		}
	}
}
