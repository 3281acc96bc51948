// Package importer turns a cluster's managed node groups into a class and pools
// that keep what runs. Read describes the groups, and all else is pure.
package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
)

// Options are what AWS cannot tell.
type Options struct {
	Namespace string
	// Class and Bucket are derived from the cluster if they are empty.
	Class, Bucket string
}

// Convert returns the manifests, which are empty if no group gave a pool. The warnings
// list what does not carry over. The errors name groups that gave no valid pool.
func Convert(c *Cluster, o Options) ([]byte, preview.Findings, error) {
	o.Class = cmp.Or(o.Class, validName(c.Name))
	o.Bucket = cmp.Or(o.Bucket, validName(strings.Join([]string{"nodepool", c.Account, c.Region, c.Name}, "-")))

	var findings preview.Findings
	var drafts []*draft
	names := poolNames(c, o.Namespace)
	for i := range c.Groups {
		g := &c.Groups[i]
		switch name, named := names[g.Name]; {
		case g.Err != nil:
			findings.Errors = append(findings.Errors, g.problem("", "is left out, since it cannot be read: %v", g.Err))
		case g.EKS.Status == ekstypes.NodegroupStatusDeleting:
			findings.Warnings = append(findings.Warnings, g.problem("", "is left out, since it is being deleted"))
		case !named:
			findings.Warnings = append(findings.Warnings, g.problem("", "is left out, since its pool has a newer group"))
		default:
			d := convert(source{c, g, o, name})
			drafts = append(drafts, d)
			findings.Errors, findings.Warnings = append(findings.Errors, d.faults...), append(findings.Warnings, d.notes...)
		}
	}
	if len(drafts) == 0 {
		return nil, findings, nil
	}
	text, err := encode(classFor(drafts), drafts)
	return text, findings, err
}

func (g *Group) problem(field, format string, args ...any) manifest.Problem {
	return manifest.Problem{Object: "node group " + g.Name, Field: field, Message: fmt.Sprintf(format, args...)}
}

type poolName struct{ namespace, name string }

// terraformSuffix is what Terraform adds to a name_prefix: a time and a counter.
var terraformSuffix = regexp.MustCompile(`[0-9]{18}[0-9a-f]{8}$`)

// poolNames names a pool for each group. A pool that NodePool knows keeps its name,
// which goes to the newest of its groups.
func poolNames(c *Cluster, namespace string) map[string]poolName {
	groups := slices.DeleteFunc(slices.Clone(c.Groups), func(g Group) bool { return g.Err != nil || g.EKS.Status == ekstypes.NodegroupStatusDeleting })
	names, taken := map[string]poolName{}, map[poolName]bool{}
	for _, g := range slices.SortedStableFunc(slices.Values(groups), func(a, b Group) int { return value(b.EKS.CreatedAt).Compare(value(a.EKS.CreatedAt)) }) {
		if owner, ours := g.owner(); ours && !taken[owner] {
			names[g.Name], taken[owner] = owner, true
		}
	}
	for _, g := range groups {
		if _, ours := g.owner(); !ours {
			wanted := validName(cmp.Or(terraformSuffix.ReplaceAllString(g.Name, ""), g.Name))
			name := poolName{namespace, freeName(wanted, func(name string) bool { return taken[poolName{namespace, name}] })}
			names[g.Name], taken[name] = name, true
		}
	}
	return names
}

// maxName is the length of a label's value, and of a bucket's name.
const maxName = 63

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// validName returns a DNS label that resembles some text.
func validName(text string) string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimRight(name[:min(len(name), maxName)], "-")
}

// freeName numbers a name until it is not taken.
func freeName(wanted string, taken func(string) bool) string {
	name := wanted
	for n := 2; taken(name); n++ {
		suffix := "-" + strconv.Itoa(n)
		name = strings.TrimRight(wanted[:min(len(wanted), maxName-len(suffix))], "-") + suffix
	}
	return name
}
