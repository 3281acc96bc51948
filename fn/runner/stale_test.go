package runner

import (
	"testing"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
)

func TestAStatusNamesTheVersionThatItWasComposedFrom(t *testing.T) {
	state := func(composite map[string]any, keys []string) *fnv1.State {
		xr, err := structpb.NewStruct(composite)
		if err != nil {
			t.Fatal(err)
		}
		s := &fnv1.State{Composite: &fnv1.Resource{Resource: xr}, Resources: map[string]*fnv1.Resource{}}
		for _, key := range keys {
			s.Resources[key] = &fnv1.Resource{}
		}
		return s
	}
	for name, tc := range map[string]struct {
		observed, desired []string
		want              string
	}{
		"SameResources": {[]string{"a", "b"}, []string{"a", "b"}, "7"},
		"OneMore":       {[]string{"a"}, []string{"a", "b"}, ""},
		"OneLess":       {[]string{"a", "b"}, []string{"a"}, ""},
		"Another":       {[]string{"a"}, []string{"b"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			req := &fnv1.RunFunctionRequest{Observed: state(map[string]any{"metadata": map[string]any{"resourceVersion": "7"}}, tc.observed)}
			rsp := &fnv1.RunFunctionResponse{Desired: state(map[string]any{"status": map[string]any{}}, tc.desired)}
			refuseIfStale(req, rsp)
			if got := text(rsp.GetDesired().GetComposite().GetResource(), "metadata", "resourceVersion"); got != tc.want {
				t.Errorf("the status names version %q, want %q", got, tc.want)
			}
		})
	}
}
