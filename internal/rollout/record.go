package rollout

import (
	"fmt"
	"strconv"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// A Record is a tag of a node group, for what a rebuilt control plane has to know. An
// empty Value removes it. The values are stored formats, to which words may be added.
type Record struct {
	Group, Key, Value string
}

func formatLastGood(r mr.Reached) string {
	return fmt.Sprintf("%s/%d/%s/%s", r.Revision, r.TemplateVersion, r.KubernetesVersion, r.Release)
}

// ParseLastGood reads a group's record of its last good target. It is zero if there is none.
func ParseLastGood(record string) mr.Reached {
	words := strings.Split(record, "/")
	if len(words) < 4 {
		return mr.Reached{}
	}
	version, _ := strconv.ParseInt(words[1], 10, 64)
	return mr.Reached{Revision: words[0], TemplateVersion: version, KubernetesVersion: words[2], Release: words[3]}
}

func formatHalt(f *mr.RolloutFailure) string {
	return fmt.Sprintf("%s/%d/%s/%s/%s", f.Change, f.Halt.Attempt, f.Reason, f.Cause.Code, f.Cause.UpdateID)
}

// parseHalt returns nil if there is no record.
func parseHalt(record string) *mr.RolloutFailure {
	words := strings.Split(record, "/")
	if len(words) < 5 {
		return nil
	}
	attempt, _ := strconv.ParseInt(words[1], 10, 32)
	return &mr.RolloutFailure{
		Change: words[0], Halt: &mr.Halt{Attempt: int32(attempt)}, Reason: xpv2.ConditionReason(words[2]),
		Cause: &api.Failure{Code: words[3], UpdateID: words[4], Message: "the change failed under an earlier control plane, which had the details"},
	}
}
