package drain

import (
	"cmp"
	"slices"
	"time"
)

// Surplus splits members into those of n instances that are to go, and the rest. Those that an earlier step
// chose stay chosen. The others come from the fullest zone, since an Auto Scaling group
// evens its zones out by terminating instances, and are those with the least to move.
func Surplus(members []Member, n int, now time.Time) (leave, stay []Member) {
	zones := map[string]int{}
	for _, m := range members {
		zones[m.Zone]++
	}
	chosen := func(m Member) int {
		if m.Node != nil && m.Node.Annotations[AnnotationCordoned]+m.Node.Annotations[AnnotationProtected] != "" {
			return 1
		}
		return 0
	}
	pods := make(map[string][]leaver, len(members))
	for _, m := range members {
		pods[m.Instance] = append(pods[m.Instance], leavers(m, nil, nil, now)...)
	}

	stay = slices.Clone(members)
	for ; n > 0 && len(stay) > 0; n-- {
		next := slices.MinFunc(stay, func(a, b Member) int {
			return cmp.Or(
				chosen(b)-chosen(a), zones[b.Zone]-zones[a.Zone],
				pinned(pods[a.Instance])-pinned(pods[b.Instance]), len(pods[a.Instance])-len(pods[b.Instance]), cmp.Compare(a.Instance, b.Instance))
		})
		zones[next.Zone]--
		stay = slices.DeleteFunc(stay, func(m Member) bool {
			if m.Instance == next.Instance {
				leave = append(leave, m)
			}
			return m.Instance == next.Instance
		})
	}
	return leave, stay
}

// Instances returns the IDs of some members' instances, sorted.
func Instances(members []Member) []string {
	ids := make([]string, len(members))
	for i, m := range members {
		ids[i] = m.Instance
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}
