package report

import (
	"cmp"
	"fmt"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/crossplane-contrib/nodepool/internal/cli/live"
)

const barWidth = 20

// OverviewText returns a line for each pool, and totals.
func OverviewText(o live.Overview) string {
	rows := [][]string{{"NAMESPACE", "NAME", "CLASS", "TYPES", "NODES", "VERSION", "RELEASE", "BEHIND", "STATE"}}
	for _, p := range o.Pools {
		types := strings.Join(p.InstanceTypes[:min(1, len(p.InstanceTypes))], "") + when(len(p.InstanceTypes) > 1, fmt.Sprintf("+%d", len(p.InstanceTypes)-1))
		least := ptr.Deref(p.Size.Min, min(1, ptr.Deref(p.Size.Initial, 1)))
		behind := strings.TrimSpace(p.Lag + when(p.Behind != "", " must move: "+p.Behind))
		rows = append(rows, []string{
			p.Namespace, p.Name, p.Class, types, fmt.Sprintf("%d (%d-%d)", p.Nodes, least, p.Size.Max),
			cmp.Or(p.KubernetesVersion, "-"), cmp.Or(p.Release, "-"), cmp.Or(behind, "-"), p.State,
		})
	}
	var out strings.Builder
	for line := range strings.Lines(table(rows)) {
		out.WriteString(strings.TrimLeft(line, " "))
	}
	t := o.Totals
	fmt.Fprintf(&out, "\nPools: %d (%d settled, %d waiting, %d changing, %d failed, %d invalid). Must move: %d. Nodes: %d.\n",
		t.Total, t.Settled, t.Waiting, t.Changing, t.Failed, t.Invalid, t.Behind, o.Nodes)
	return out.String()
}

// Progress returns one line of how far a pool's change is.
func Progress(p *live.Summary) string {
	c := p.Headline()
	line := string(c.Reason) + when(c.Message != "", ": "+strings.Join(strings.Fields(c.Message), " "))
	if n := p.Nodes; n != nil && n.Total > 0 {
		done := int(min(n.Updated, n.Total) * barWidth / n.Total)
		line = fmt.Sprintf("[%s%s] %d/%d %s", strings.Repeat("#", done), strings.Repeat(".", barWidth-done), n.Updated, n.Total, line)
	}
	return line
}
