package pool

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/change"
	"github.com/crossplane-contrib/nodepool/internal/naming"
)

const (
	// maxKey is EKS's limit for the key of a label or a taint, prefix included.
	maxKey  = 63
	maxTags = naming.MaxUserTags
)

func (r *resolver) labels() map[string]string {
	for _, key := range slices.Sorted(maps.Keys(r.spec.Labels)) {
		field, value := fmt.Sprintf("spec.labels[%s]", key), r.spec.Labels[key]
		r.checkKeyValue(field, key, value)
		if value == "" {
			r.faults.Add(field, `EKS takes no empty value: give it one, such as "true"`)
		}
		if domain, _, prefixed := strings.Cut(key, "/"); prefixed && reservedDomain(domain) {
			r.faults.Add(field, "%s is reserved, and kubelet or EKS would refuse it: use a domain of your own, or node.kubernetes.io", domain)
		}
	}
	return r.spec.Labels
}

// reservedDomain is true where kubelet exits on a label, or EKS or we set it.
func reservedDomain(domain string) bool {
	return kubeletDomain(domain) || domain == "eks.amazonaws.com" || domain+"/" == naming.TagPrefix
}

// StopsKubelet reports whether kubelet would exit if told to register with a label.
func StopsKubelet(key string) bool {
	domain, _, prefixed := strings.Cut(key, "/")
	return prefixed && kubeletDomain(domain) && !slices.Contains(kubeletLabels, key)
}

// kubeletLabels are those under Kubernetes' own domains that kubelet may set.
var kubeletLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, corev1.LabelTopologyZone, corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelInstanceType,
	"beta.kubernetes.io/os", "beta.kubernetes.io/arch",
}

func kubeletDomain(domain string) bool {
	under := func(parent string) bool { return domain == parent || strings.HasSuffix(domain, "."+parent) }
	if under("node.kubernetes.io") || under("kubelet.kubernetes.io") {
		return false
	}
	return under("kubernetes.io") || under("k8s.io")
}

func (r *resolver) checkKeyValue(field, key, value string) {
	if len(key) > maxKey || len(validation.IsQualifiedName(key)) > 0 {
		r.faults.Add(field, "the key is not valid: use at most %d letters, digits, '-', '_' and '.', a DNS prefix and '/' included", maxKey)
	}
	if len(validation.IsValidLabelValue(value)) > 0 {
		r.faults.Add(field, "the value is not valid: use at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end")
	}
}

func (r *resolver) taints() []api.Taint {
	for i, taint := range r.spec.Taints {
		field := fmt.Sprintf("spec.taints[%d]", i)
		r.checkKeyValue(field, taint.Key, taint.Value)
		if slices.ContainsFunc(r.spec.Taints[:i], func(t api.Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect }) {
			r.faults.Add(field, "repeats key %s with effect %s: keep one", taint.Key, taint.Effect)
		}
	}
	return slices.SortedFunc(slices.Values(r.spec.Taints), func(a, b api.Taint) int {
		return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect))
	})
}

var tagText = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+@-]*$`)

func (r *resolver) tags() map[string]string {
	tags := change.Overlay(r.spec.Tags, r.class.Tags)
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		field, value := fmt.Sprintf("spec.tags[%s]", key), tags[key]
		if _, fromClass := r.class.Tags[key]; fromClass {
			if own, set := r.Pool.Spec.Tags[key]; set && own != value {
				r.faults.addAsf(api.ReasonPolicyViolated, field, "class %q sets it to %q, and a pool may not change that: remove it", r.Class.Name, value)
			}
			field = fmt.Sprintf("class.tags[%s]", key)
		}
		switch {
		case r.reservedTag(key):
			r.faults.Add(field, "AWS or NodePool sets this tag itself: remove it")
		case key == "" || utf8.RuneCountInString(key) > 128 || utf8.RuneCountInString(value) > 256 || !tagText.MatchString(key+value):
			r.faults.Add(field, "is not a valid tag: use letters, digits, spaces and _.:/=+@-, at most 128 in the key and 256 in the value")
		}
	}
	if len(tags) > maxTags {
		r.faults.Add("spec.tags", "with the class's there are %d, and an instance has room for %d: remove some", len(tags), maxTags)
	}
	return tags
}

func (r *resolver) reservedTag(key string) bool {
	const autoscaler = naming.AutoscalerPrefix
	lower := strings.ToLower(key)
	return key == autoscaler+"enabled" || key == autoscaler+r.class.ClusterName ||
		slices.ContainsFunc([]string{"aws:", "eks:", "kubernetes.io/cluster/", naming.TagPrefix}, func(prefix string) bool {
			return strings.HasPrefix(lower, prefix)
		})
}
