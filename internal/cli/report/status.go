package report

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/live"
)

// StatusText returns a paragraph for each pool.
func StatusText(pools []*live.Summary) string {
	paragraphs := make([]string, len(pools))
	for i, p := range pools {
		paragraphs[i] = headline(p) + table(facts(p)) + table(conditions(p)) + table(revisions(p)) + table(deletions(p)) + leftBehind(p)
	}
	return strings.Join(paragraphs, "\n")
}

func headline(p *live.Summary) string {
	line := fmt.Sprintf("%s/%s (class %s)", p.Namespace, p.Name, p.Class)
	switch {
	case p.State == live.Gone:
		line += ": the pool is gone, and these are left"
	case p.State == live.Deleting:
		line += ": being deleted"
	case p.Stale:
		line += ": the status does not describe the latest edit yet"
	}
	return line + "\n"
}

func facts(p *live.Summary) [][]string {
	var rows [][]string
	add := func(name, format string, args ...any) {
		rows = append(rows, []string{name + ":", fmt.Sprintf(format, args...)})
	}
	if p.Nodes != nil {
		add("Nodes", "%d, of which %d are up to date", p.Nodes.Total, p.Nodes.Updated)
	}
	if p.KubernetesVersion != "" {
		add("Kubernetes", "%s", p.KubernetesVersion)
	}
	if p.Release != "" {
		add("Release", "%s%s", p.Release, when(p.LatestRelease != "" && p.LatestRelease != p.Release, " (the newest is "+p.LatestRelease+")"))
	}
	for _, g := range p.Groups {
		add("Node group", "%s, %s, desired size %d%s", g.Name, cmp.Or(g.State, "not in EKS"), g.DesiredSize, when(g.Outgoing, ", outgoing"))
		if g.Phase != "" && g.Phase != mr.PhaseSettled {
			add("Phase", "%s", phase(g))
		}
		if g.Drain != "" {
			add("Drain", "%s", g.Drain)
		}
	}
	if h := p.Handover; h != nil {
		add("Handover", "%s: %s", h.Phase, h.Message)
	}
	if c := p.PendingChange; c != nil {
		add("Pending change", "%s", pending(c))
	}
	if f := p.Failure; f != nil {
		add("Failure", "%s: %s%s%s", f.Code, f.Message, when(f.UpdateID != "", "; update "+f.UpdateID), when(len(f.ResourceIDs) > 0, "; "+strings.Join(f.ResourceIDs, ", ")))
	}
	return rows
}

func phase(g live.Group) string {
	text := string(g.Phase) + when(!g.Since.IsZero(), " since "+g.Since.UTC().Format(time.RFC3339))
	text += when(!g.Due.IsZero(), ", overdue after "+g.Due.UTC().Format(time.RFC3339))
	// A wait that quotes the drain would say it twice.
	return text + when(g.WaitingFor != "" && (g.Drain == "" || !strings.Contains(g.WaitingFor, g.Drain)), "; "+g.WaitingFor)
}

func pending(c *api.PendingChange) string {
	text := fmt.Sprintf("%s, %s", c.ID, c.Action) + when(len(c.Fields) > 0, " for "+strings.Join(c.Fields, ", ")) + when(c.WaitingFor != "", "; "+c.WaitingFor)
	if c.EarliestStart != nil {
		text += "; not before " + c.EarliestStart.UTC().Format(time.RFC3339)
	}
	return text + when(c.OverridesBudgets, "; overrides disruption budgets")
}

func conditions(p *live.Summary) [][]string {
	var rows [][]string
	for _, c := range p.Conditions {
		rows = append(rows, []string{string(c.Type), string(c.Status), string(c.Reason), c.Message})
	}
	return headed(rows, "CONDITION", "STATUS", "REASON", "MESSAGE")
}

func revisions(p *live.Summary) [][]string {
	var rows [][]string
	for _, r := range p.Revisions {
		version, object := "-", "-"
		if r.TemplateVersion > 0 {
			version, object = strconv.FormatInt(r.TemplateVersion, 10), "in the template"
		}
		if r.Object != nil {
			object = r.Object.URL + " (" + r.Object.State + ")"
		}
		rows = append(rows, []string{cmp.Or(r.Revision, "(none)"), version, strconv.Itoa(int(r.Nodes)), strings.Join(r.KeptFor, ","), object})
	}
	return headed(rows, "REVISION", "VERSION", "NODES", "KEPT FOR", "PAYLOAD")
}

func deletions(p *live.Summary) [][]string {
	var rows [][]string
	for _, d := range p.Deletions {
		rows = append(rows, []string{d.Kind + "/" + d.Name, d.Reason, d.Message})
	}
	return headed(rows, "BEING DELETED", "REASON", "MESSAGE")
}

func leftBehind(p *live.Summary) string {
	var text strings.Builder
	for _, g := range p.LeftBehind {
		fmt.Fprintf(&text, "\n  Left behind: node group %s is in cluster %s, and nothing on this control plane manages it.\n", g.Name, g.Cluster)
		fmt.Fprintf(&text, "    To take it back, apply pool %s/%s as it was when it made the group. No node is replaced.\n", g.Namespace, g.Pool)
		fmt.Fprintln(&text, "    To delete it and its nodes, unless another control plane has the pool now:")
		fmt.Fprintf(&text, "      aws eks delete-nodegroup --region %s --cluster-name %s --nodegroup-name %s\n", g.Region, g.Cluster, g.Name)
	}
	return text.String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// headed puts an empty line and a heading above rows, if there are any.
func headed(rows [][]string, heading ...string) [][]string {
	if len(rows) == 0 {
		return nil
	}
	return append([][]string{nil, heading}, rows...)
}

func table(rows [][]string) string {
	var aligned, out strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			fmt.Fprint(w, strings.Join(strings.Fields(cell), " "), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // A Builder takes every write.
	for line := range strings.Lines(aligned.String()) {
		out.WriteString(strings.TrimRight("  "+line, " \n") + "\n")
	}
	return out.String()
}
