// Package preview says, from files alone, what the function would do: what it
// composes, what it refuses, and what an edit does to running nodes. It is pure.
package preview

import (
	"cmp"
	"fmt"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

// Findings are what is wrong, or doubtful, in some files.
type Findings struct {
	Errors   []manifest.Problem `json:"errors,omitempty"`
	Warnings []manifest.Problem `json:"warnings,omitempty"`
}

// Add takes in other findings, and puts all in order, each once.
func (f *Findings) Add(other Findings) {
	f.gather(other)
	f.Errors, f.Warnings = manifest.Sorted(f.Errors), manifest.Sorted(f.Warnings)
}

// gather is Add for a loop, which sorts once at its end.
func (f *Findings) gather(other Findings) {
	f.Errors, f.Warnings = append(f.Errors, other.Errors...), append(f.Warnings, other.Warnings...)
}

// A Rendering is what the function makes of a new pool.
type Rendering struct {
	Resources compose.Resources
	UserData  userdata.UserData
	// SecretInPayload is true if the payload holds a Secret's value.
	SecretInPayload bool
}

// SecretInTemplate reports whether the launch template holds a Secret's value.
// A stub never does.
func (r Rendering) SecretInTemplate() bool { return r.SecretInPayload && !r.UserData.Offloaded }

// Render composes a pool as the function does. Its bytes are exact, so it
// assumes nothing: the class needs its status, and all content must be in the set.
func Render(set *manifest.Set, p *api.NodePool) (Rendering, Findings) {
	class := set.Classes[pool.ClassName(&p.Spec)]
	if class != nil && class.Status.Cluster == nil {
		return Rendering{}, Findings{Errors: []manifest.Problem{set.Locate(manifest.ClassID(class.Name), "status.cluster", fmt.Sprintf(
			"is missing, and exact output depends on it: use what kubectl get nodepoolclass %s -o yaml prints (validate and diff need no status)", class.Name))}}
	}
	var r Rendering
	request := compose.Request{Pool: p, Class: class, Content: set.Content[p.Namespace], Offline: true}
	result, err := compose.Compose(request, func(b *pool.Boot) (rendered userdata.UserData, err error) {
		r.SecretInPayload = b.HasSecret
		r.UserData, err = userdata.Render(b)
		return r.UserData, err
	})
	r.Resources = result.Resources
	return r, locate(set, p, result.Warnings, err)
}

// findings finds in the files what check returned.
func (s *side) findings(set *manifest.Set, warnings []string, err error) Findings {
	return locate(set, s.pool, warnings, pool.Trace(err, &s.pool.Spec, s.class).Err())
}

// locate finds the function's warnings and faults in the files.
func locate(set *manifest.Set, p *api.NodePool, warnings []string, err error) Findings {
	owner := func(field string) (manifest.ID, string) {
		rest, inClass := strings.CutPrefix(field, "class.")
		switch class := manifest.ClassID(pool.ClassName(&p.Spec)); {
		case !inClass:
			return manifest.PoolID(p), field
		case strings.HasPrefix(rest, "status."):
			return class, rest
		default:
			return class, "spec." + rest
		}
	}
	var f Findings
	for _, fault := range pool.FaultsOf(err) {
		if fault.Reason == api.ReasonClassNotFound {
			fault.Message = fmt.Sprintf("there is no NodePoolClass %q in these files: add its file", pool.ClassName(&p.Spec))
		}
		missing := fault.Reason == api.ReasonClassNotFound || fault.Reason == api.ReasonContentMissing
		if id, field := owner(fault.Field); !set.Explains(id, field) && (!missing || !set.Partial) {
			f.Errors = append(f.Errors, set.Locate(id, field, fault.Message))
		}
	}
	for _, warning := range warnings {
		field, message, ok := strings.Cut(warning, ": ")
		if !ok || strings.Contains(field, " ") {
			field, message = "", warning
		}
		id, field := owner(field)
		f.Warnings = append(f.Warnings, set.Locate(id, cmp.Or(field, "spec"), message))
	}
	return f
}

// Boot returns what a new pool's user data is rendered from. Facts that its class lacks are made up.
func Boot(set *manifest.Set, p *api.NodePool) (*pool.Boot, error) {
	s := newSide(set, p)
	assumeFacts(s)
	resolved, err := s.resolve(pool.Running{})
	if err != nil {
		return nil, err
	}
	return &resolved.Boot, nil
}
