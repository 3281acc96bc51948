package report

import (
	"fmt"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// DiffText returns a line NAMESPACE/POOL: VERDICT for each pool. All other lines
// are indented.
func DiffText(c preview.Comparison) string {
	var out strings.Builder
	for _, change := range c.Pools {
		fmt.Fprintf(&out, "%s/%s: %s\n", prose.Visible(change.Namespace), prose.Visible(change.Name), change.Verdict)
		for _, field := range change.Fields {
			fmt.Fprintf(&out, "  %s (%s)\n", prose.Visible(field.Name), field.Verdict)
		}
		for _, remark := range remarks(change) {
			fmt.Fprintf(&out, "  %s\n", prose.Visible(remark))
		}
		for line := range strings.Lines(visibleLines(change.UserData)) {
			out.WriteString("    " + line)
		}
	}
	for _, line := range order(c.Order) {
		out.WriteString("  " + prose.Visible(line) + "\n")
	}
	return out.String()
}

// order returns a heading for each class, and a numbered line for each of its steps.
func order(steps []preview.Step) []string {
	var lines []string
	var n int
	for i, step := range steps {
		if n++; i == 0 || step.Class != steps[i-1].Class {
			n, lines = 1, append(lines, fmt.Sprintf("order of NodePoolClass %q, %d pools at a time:", step.Class, step.AtOnce))
		}
		nodes := fmt.Sprintf("nodes: %s%d", when(step.Uncounted > 0, "at least "), step.Nodes)
		if step.Uncounted == len(step.Pools) {
			nodes = "nodes: not known"
		}
		stage := when(step.Stage != "", "stage "+step.Stage+": ")
		lines = append(lines, fmt.Sprintf("  %d. %s%s (%s)%s", n, stage, strings.Join(step.Pools, ", "), nodes, when(step.Soak != "", ", then a soak of "+step.Soak)))
	}
	return lines
}

func remarks(change preview.Change) []string {
	var all []string
	if change.Refused {
		all = append(all, "refused: an invalid edit replaces no node; see the errors")
	}
	if change.RemovesOrphan {
		all = append(all, "warning: deletionPolicy is no longer Orphan, so deleting this pool deletes its nodes")
	}
	if change.RemovesClusterAccess {
		all = append(all, "warning: the class no longer has clusterAccess, so a replacement, a shrink or a deletion overrides disruption budgets")
	}
	for _, d := range change.Disruptions {
		if d.OverridesBudgets {
			all = append(all, "warning: disruption budgets are overridden: "+d.Cause)
		}
	}
	if change.Class != "" {
		all = append(all, fmt.Sprintf("through an edit of NodePoolClass %q", change.Class))
	}
	for _, note := range change.Notes {
		all = append(all, "note: "+note)
	}
	for _, unknown := range change.Unknown {
		all = append(all, "not known: "+unknown)
	}
	return all
}

// DiffMarkdown returns a comment for a pull request, with the errors and warnings.
func DiffMarkdown(c preview.Comparison) string {
	var out strings.Builder
	out.WriteString("| Pool | Verdict | Fields |\n|---|---|---|\n")
	for _, change := range c.Pools {
		verdict := string(change.Verdict)
		if change.Refused {
			verdict += " (**refused**)"
		} else if change.Verdict.AtLeast(preview.Roll) {
			verdict = "**" + verdict + "**"
		}
		if change.RemovesOrphan {
			verdict += " (**removes Orphan**)"
		}
		if change.RemovesClusterAccess {
			verdict += " (**removes cluster access**)"
		}
		fields := make([]string, len(change.Fields))
		for i, field := range change.Fields {
			fields[i] = fmt.Sprintf("%s (%s)", cell(field.Name), field.Verdict)
		}
		fmt.Fprintf(&out, "| %s | %s | %s |\n", cell(change.Namespace+"/"+change.Name), verdict, strings.Join(fields, ", "))
	}
	if lines := order(c.Order); len(lines) > 0 {
		out.WriteString(fenced("text", strings.Join(lines, "\n")+"\n"))
	}
	if findings := Findings(c.Findings); findings != "" {
		out.WriteString(fenced("text", findings))
	}
	for _, change := range c.Pools {
		remarks := remarks(change)
		if len(remarks) == 0 && change.UserData == "" {
			continue
		}
		fmt.Fprintf(&out, "\n### %s: %s\n", code(change.Namespace+"/"+change.Name), change.Verdict)
		for i, remark := range remarks {
			remarks[i] = plainMarkdown.Replace(prose.Visible(remark))
		}
		if len(remarks) > 0 {
			out.WriteString("\n- " + strings.Join(remarks, "\n- ") + "\n")
		}
		if change.UserData != "" {
			out.WriteString(fenced("diff", change.UserData))
		}
	}
	return out.String()
}

// fenced returns a code block that its text cannot end.
func fenced(language, text string) string {
	text, fence := visibleLines(text), "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return "\n" + fence + language + "\n" + text + fence + "\n"
}

// visibleLines keeps a text's lines and tabs.
func visibleLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		columns := strings.Split(line, "\t")
		for j, column := range columns {
			columns[j] = prose.Visible(column)
		}
		lines[i] = strings.Join(columns, "\t")
	}
	return strings.Join(lines, "\n")
}

// code returns a code span that its text cannot end.
func code(text string) string {
	ticks, pad := "`", ""
	for text = prose.Visible(text); strings.Contains(text, ticks); ticks += "`" {
		pad = " "
	}
	return ticks + pad + text + pad + ticks
}

// cell returns a code span for a table, in which a bar would end the cell even so.
func cell(text string) string { return strings.ReplaceAll(code(text), "|", `\|`) }

// plainMarkdown keeps text from being markup. A backslash does not stop a mention, but a space of no width does.
var plainMarkdown = strings.NewReplacer(
	`\`, `\\`, "`", "\\`", "*", `\*`, "_", `\_`, "~", `\~`, "[", `\[`, "]", `\]`, "|", `\|`, "$", `\$`,
	"<", "&lt;", ">", "&gt;", "&", "&amp;", "@", "@&#8203;", "#", `\#&#8203;`, "://", ":&#8203;//",
)
