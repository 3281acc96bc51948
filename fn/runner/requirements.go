package runner

import (
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"google.golang.org/protobuf/types/known/structpb"
)

// requirements asks Crossplane for resources, and reads its answers.
type requirements struct {
	req *fnv1.RunFunctionRequest
	rsp *fnv1.RunFunctionResponse
	// unmet is true once something was asked for that has no answer yet.
	unmet bool
	// unlisted is true if a list has no answer yet.
	unlisted bool
}

// get asks for a resource, and returns it if Crossplane has already found it.
func (r *requirements) get(apiVersion, kind, namespace, name string) *structpb.Struct {
	// Crossplane repeats its last answers. With the name in the key, one for the
	// Secret that a pool used to read is never taken for the one it reads now.
	found, answered := r.ask(kind+"/"+name, namespace, &fnv1.ResourceSelector{ApiVersion: apiVersion, Kind: kind, Match: &fnv1.ResourceSelector_MatchName{MatchName: name}})
	if r.unmet = r.unmet || !answered; len(found) == 0 {
		return nil
	}
	return found[0]
}

// list asks for all resources that have a label. Until Crossplane has answered, which
// it does before it acts on a response, there are none.
func (r *requirements) list(apiVersion, kind, namespace, label, value string) []*structpb.Struct {
	match := &fnv1.ResourceSelector_MatchLabels{MatchLabels: &fnv1.MatchLabels{Labels: map[string]string{label: value}}}
	found, answered := r.ask(kind+"?"+label+"="+value, namespace, &fnv1.ResourceSelector{ApiVersion: apiVersion, Kind: kind, Match: match})
	r.unlisted = r.unlisted || !answered
	return found
}

func (r *requirements) ask(key, namespace string, selector *fnv1.ResourceSelector) (found []*structpb.Struct, answered bool) {
	if namespace != "" {
		selector.Namespace = &namespace
	}
	if r.rsp.GetRequirements() == nil {
		r.rsp.Requirements = &fnv1.Requirements{Resources: map[string]*fnv1.ResourceSelector{}}
	}
	r.rsp.Requirements.Resources[key] = selector

	answer, answered := r.req.GetRequiredResources()[key]
	for _, item := range answer.GetItems() {
		if text(item.GetResource(), "metadata", "namespace") == namespace {
			found = append(found, item.GetResource())
		}
	}
	return found, answered
}
