package preview

import (
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// Validate returns all that the API server or the function would refuse in a
// set. What the files do not let it check is among the warnings.
func Validate(set *manifest.Set) Findings {
	f := Findings{Errors: slices.Clone(set.Faults)}
	used := map[string]bool{}
	for _, name := range manifest.PoolNames(set) {
		s := newSide(set, set.Pools[name])
		used[pool.ClassName(&s.pool.Spec)] = true
		assumeFacts(s)
		s.assumeContent(nil)
		_, warnings, err := s.check(pool.Running{})
		f.gather(s.findings(set, warnings, err))
		for _, ref := range s.missing {
			f.Warnings = append(f.Warnings, set.Locate(manifest.PoolID(s.pool), "", fmt.Sprintf(
				"%s %q is not in these files, so its keys, content and size are not checked", ref.Kind, ref.Name)))
		}
	}
	for name, class := range set.Classes {
		f.gather(checkPatterns(set, class))
		f.gather(checkHandovers(set, class))
		if !used[name] {
			f.gather(checkUnused(set, class))
		}
		if class.Status.Cluster == nil {
			f.Warnings = append(f.Warnings, set.Locate(manifest.ClassID(name), "",
				"has no status, so nothing is checked against the cluster's version, the subnets' zones or the images' architectures"))
		}
	}
	f.Add(Findings{})
	return f
}

func newSide(set *manifest.Set, p *api.NodePool) *side {
	return &side{pool: p, class: set.Classes[pool.ClassName(&p.Spec)], content: set.Content[p.Namespace]}
}

func checkPatterns(set *manifest.Set, class *api.NodePoolClass) Findings {
	var f Findings
	for list, patterns := range map[string][]string{"namespaces": class.Spec.Policy.Namespaces, "instanceTypes": class.Spec.Policy.InstanceTypes} {
		for i, pattern := range patterns {
			if _, err := path.Match(pattern, ""); err != nil {
				f.Warnings = append(f.Warnings, set.Locate(manifest.ClassID(class.Name), fmt.Sprintf("spec.policy.%s[%d]", list, i),
					fmt.Sprintf("%q is not a pattern, and matches nothing: close its brackets", pattern)))
			}
		}
	}
	return f
}

// checkUnused tries a class with the least of pools. A class may be meant for one
// family or architecture, so it is at fault only if it suits none.
func checkUnused(set *manifest.Set, class *api.NodePoolClass) Findings {
	images := []api.Image{{}}
	if class.Spec.Defaults.Image == (api.Image{}) {
		images = append(images, api.Image{Family: api.FamilyWindows}, api.Image{Family: api.FamilyBottlerocket})
		for _, image := range class.Spec.Images {
			images = append(images, api.Image{Name: image.Name})
		}
	}
	var first Findings
	for _, image := range images {
		for _, instanceType := range []string{"m6i.large", "m7g.large"} {
			f, ok := probe(set, class, image, instanceType)
			if ok {
				return f
			}
			if len(first.Errors) == 0 && image == (api.Image{}) && instanceType == "m6i.large" {
				first = f
			}
		}
	}
	return first
}

func probe(set *manifest.Set, class *api.NodePoolClass, image api.Image, instanceType string) (Findings, bool) {
	s := &side{class: class, pool: &api.NodePool{
		ObjectMeta: metav1.ObjectMeta{Namespace: "any", Name: "any"},
		Spec: api.NodePoolSpec{
			ClassName: class.Name, InstanceTypes: []string{instanceType}, Size: api.Size{Max: 1}, Settings: api.Settings{Image: image},
		},
	}}
	assumeFacts(s)
	s.class.Spec.Policy = api.Policy{}
	_, warnings, err := s.check(pool.Running{})

	// The pool says nothing, so what is wrong with it comes from the defaults.
	faults := slices.Clone(pool.FaultsOf(err))
	for i, fault := range faults {
		if rest, ok := strings.CutPrefix(fault.Field, "spec."); ok {
			faults[i].Field = "class.defaults." + rest
			if strings.HasPrefix(rest, "node") {
				faults[i].Field = "class." + rest
			}
		}
	}
	warnings = slices.DeleteFunc(warnings, func(warning string) bool { return !strings.HasPrefix(warning, "class.") })
	return locate(set, s.pool, warnings, faults.Err()), err == nil
}
