package runner

import (
	"os"
	"testing"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func TestANewFieldOfTheStatusWaitsForTheConfigurationThatHasIt(t *testing.T) {
	status := api.NodePoolStatus{PendingChange: &api.PendingChange{OverridesBudgets: true}, Handover: &api.HandoverStatus{}}
	equal(t, "under the first Configuration", false, forXRD(status, &fnv1.RunFunctionRequest{}).PendingChange.OverridesBudgets)
	equal(t, "a handover under it", true, forXRD(status, &fnv1.RunFunctionRequest{}).Handover == nil)
	for _, file := range []string{"../../apis/nodepool/composition.yaml", "../../apis/claim/composition.yaml"} {
		var composition struct {
			Spec struct {
				Pipeline []struct{ Input *structpb.Struct }
			}
		}
		text, err := os.ReadFile(file)
		if err != nil || yaml.Unmarshal(text, &composition) != nil {
			t.Fatalf("cannot read %s: %v", file, err)
		}
		equal(t, file, status, forXRD(status, &fnv1.RunFunctionRequest{Input: composition.Spec.Pipeline[0].Input}))
	}
}
