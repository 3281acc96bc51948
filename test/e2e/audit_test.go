package e2e

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/test/artifacts/iam"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/stage"
)

// marker is in every Secret that a scenario writes.
const marker = "hush7d1c94e0b6a2f583hush"

// shows reports whether data holds the marker: plain, in base64 at any of the
// three offsets, or in an encoding that user data may have.
func shows(data []byte) bool {
	forms := [][]byte{[]byte(marker)}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.AppendEncode(nil, []byte(marker[skip:skip+18])))
	}
	return slices.ContainsFunc(append(awssim.Decode(data), data), func(part []byte) bool {
		return slices.ContainsFunc(forms, func(form []byte) bool { return bytes.Contains(part, form) })
	})
}

func TestShows(t *testing.T) {
	for _, prefix := range []string{"", "a", "ab"} {
		if text := "log: " + base64.StdEncoding.EncodeToString([]byte(prefix+marker)); !shows([]byte(text)) {
			t.Errorf("the marker is not found in %q", text)
		}
	}
}

// showsNoSecret searches the team's class, pools and managed resources, and their events.
func (tm *team) showsNoSecret(ctx context.Context) {
	tm.Helper()
	resources, err := tm.stage.Resources(ctx, tm.name)
	tm.must(err)
	var events, classEvents corev1.EventList
	var classes api.NodePoolClassList
	tm.must(tm.stage.Client.List(ctx, &events, client.InNamespace(tm.name)))
	tm.must(tm.stage.Client.List(ctx, &classEvents, client.MatchingFields{"involvedObject.kind": api.NodePoolClassKind}))
	tm.must(tm.stage.Client.List(ctx, &classes, client.MatchingFields{"metadata.name": tm.name}))
	text, err := json.Marshal([]any{resources, events, classes, classEvents})
	tm.must(err)
	if shows(text) {
		tm.Errorf("a Secret's value is in a resource or an event:\n%s", text)
	}
}

// noSecretShown searches the logs, and all that was sent to AWS but objects.
func noSecretShown(t *testing.T, s *stage.Stage) {
	t.Helper()
	for _, name := range []string{controlplane.Provider, controlplane.Function, controlplane.Crossplane} {
		if log := s.Log(name); log == "" {
			t.Errorf("%s has logged nothing to search", name)
		} else if shows([]byte(log)) {
			t.Errorf("a Secret's value is in the log of %s", name)
		}
	}
	for _, call := range s.AWS.Calls() {
		var encoded *string
		switch in := call.Input.(type) {
		case *s3.PutObjectInput:
			continue
		case *ec2.CreateLaunchTemplateInput:
			encoded = in.LaunchTemplateData.UserData
		case *ec2.CreateLaunchTemplateVersionInput:
			encoded = in.LaunchTemplateData.UserData
		}
		if !call.Write {
			continue
		}
		userData, err := base64.StdEncoding.DecodeString(aws.ToString(encoded))
		must(t, err)
		input, err := json.Marshal(call.Input)
		must(t, err)
		if shows(userData) || shows(input) {
			t.Errorf("a Secret's value was sent in %s: %s", call.Operation, input)
		}
	}
}

// policySuffices judges every call by the policy of nodepool setup. The suite's
// classes differ from that of the examples in nothing else that the policy names.
func policySuffices(t *testing.T, s *stage.Stage) {
	t.Helper()
	class := exampleClass(t, s)
	class.Spec.Images = append(class.Spec.Images, trackedImage)
	class.Spec.ClusterAccess = &api.ClusterAccess{Source: api.AccessEKS}
	// The class that is imported from OpenTofu has this one.
	class.Spec.OptionalNodeRoles = append(class.Spec.OptionalNodeRoles, api.NodeRole{Name: "prod-gpu", ARN: "arn:aws:iam::111122223333:role/prod-gpu"})
	template, _, err := setup.New(class, setup.Options{})
	must(t, err)
	allowsEveryCall(t, s.AWS.Calls(), template)
}

func allowsEveryCall(t *testing.T, calls []awssim.Call, template *setup.Template) {
	t.Helper()
	refused, operations := map[string]error{}, map[string]bool{}
	for _, call := range calls {
		operations[call.Operation] = true
		if err := iam.Allows(template, call); err != nil {
			refused[call.Operation] = err
		}
	}
	for operation, err := range refused {
		t.Errorf("%s: %v", operation, err)
	}
	t.Logf("judged %d calls of %v", len(calls), slices.Sorted(maps.Keys(operations)))
}
