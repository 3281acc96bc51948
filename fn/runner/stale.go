package runner

import (
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
)

// refuseIfStale has the API server refuse the status if the composite has changed since Crossplane
// read it, which Crossplane then silently does again.
//
// Crossplane reads a composite from its cache, applies our status with the conditions that it
// read, and then writes the new ones. A stale read so turns Ready back for a moment, and those
// two writes cause the next stale read. On a busy API server that never ends.
func refuseIfStale(req *fnv1.RunFunctionRequest, rsp *fnv1.RunFunctionResponse) {
	version := text(req.GetObserved().GetComposite().GetResource(), "metadata", "resourceVersion")
	composite := rsp.GetDesired().GetComposite().GetResource()
	if version == "" || composite.GetFields() == nil || !sameResources(req.GetObserved(), rsp.GetDesired()) {
		return // To list other resources, Crossplane itself changes the composite first.
	}
	composite.Fields["metadata"] = structpb.NewStructValue(&structpb.Struct{Fields: map[string]*structpb.Value{"resourceVersion": structpb.NewStringValue(version)}})
}

func sameResources(observed, desired *fnv1.State) bool {
	for key := range desired.GetResources() {
		if observed.GetResources()[key] == nil {
			return false
		}
	}
	return len(observed.GetResources()) == len(desired.GetResources())
}
