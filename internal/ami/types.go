package ami

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// KnownTypes lists, sorted, the instance types that the SDK knew when it was released.
var KnownTypes = sync.OnceValue(func() []string {
	var names []string
	for _, t := range ec2.InstanceType("").Values() {
		names = append(names, string(t))
	}
	slices.Sort(names)
	return names
})

var (
	typeSize = regexp.MustCompile(`^(nano|micro|small|medium|large|[0-9]*xlarge|metal(-[0-9]+xl)?)$`)
	// g4ad has AMD's GPUs.
	nvidia    = regexp.MustCompile(`^(p[0-9]|gr[0-9]|g[35-9]|g4dn)`)
	neuron    = regexp.MustCompile(`^(inf|trn)[0-9]`)
	burstable = regexp.MustCompile(`^t[0-9]`)
)

// HasSize reports whether an instance type ends in one of the sizes that EC2 gives its types.
func HasSize(instanceType string) bool {
	_, size, _ := strings.Cut(instanceType, ".")
	return typeSize.MatchString(size)
}

// Burstable reports whether an instance type earns CPU credits.
func Burstable(instanceType string) bool { return burstable.MatchString(instanceType) }

// Accelerator returns the variant that has an instance type's drivers, or nothing.
func Accelerator(instanceType string) api.Variant {
	switch {
	case nvidia.MatchString(instanceType):
		return api.VariantNVIDIA
	case neuron.MatchString(instanceType):
		return api.VariantNeuron
	}
	return ""
}
