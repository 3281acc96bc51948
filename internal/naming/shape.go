package naming

import (
	"slices"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// shapeKey digests what EKS cannot change in a group, in any order of its lists.
func shapeKey(s mr.GroupShape) string {
	return Hash(8, s.NodeRoleARN, set(s.SubnetIDs), set(s.InstanceTypes), string(s.CapacityType), s.AMIType)
}

func set(items []string) string {
	return strings.Join(slices.Sorted(slices.Values(items)), ",")
}
