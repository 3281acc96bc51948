// Package guide reads what a page of the documentation asks its reader to type.
package guide

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Pages are those whose commands the end-to-end test types, in its order. The first
// ends with an uninstall, so that the second starts from nothing.
var Pages = []string{
	"docs/recovery.md", "docs/getting-started.md", "README.md", "docs/platform-teams.md", "docs/app-teams.md",
	"docs/cli.md", "docs/argocd.md", "docs/moving.md", "docs/migrating.md", "docs/fleet.md", "docs/runbook.md",
}

// A Block is a fenced block that a reader acts on: commands, or the text of a file.
type Block struct {
	// Line is that of the opening fence.
	Line int

	// Script has the commands, without their prompts.
	Script string
	// Shown are the lines that the page says they print.
	Shown []string
	// NotRun is why no test can run them, from the comment <!-- not run: REASON --> above the fence.
	NotRun string

	// File is named by a YAML block's first line: "# NAME.yaml", or "# NAME.yaml, continued" to add to it.
	File      string
	Continued bool
	Text      string
}

var (
	fence    = regexp.MustCompile("^( *)(`{3,}|~{3,}) *([a-z-]*)")
	notRun   = regexp.MustCompile(`^ *<!-- not run: (\S.*) -->$`)
	fileName = regexp.MustCompile(`^ *# ([\w-]+\.yaml)(, continued)?$`)
)

// Read returns the blocks of a Markdown file.
func Read(file string) ([]Block, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	blocks, err := Parse(string(text))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return blocks, nil
}

// Commands returns the words of each command in a script. A word that is quoted or expanded is empty.
func Commands(script string) ([][]string, error) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	var commands [][]string
	syntax.Walk(parsed, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := make([]string, len(call.Args))
			for i, word := range call.Args {
				words[i] = word.Lit()
			}
			commands = append(commands, words)
		}
		return true
	})
	return commands, nil
}

// Parse returns a Markdown page's blocks, in order.
func Parse(page string) ([]Block, error) {
	var blocks []Block
	lines := strings.Split(strings.ReplaceAll(page, "\r\n", "\n"), "\n")
	for i := 0; i < len(lines); i++ {
		open := fence.FindStringSubmatch(lines[i])
		if open == nil {
			continue
		}
		indent, marker, language := open[1], open[2], open[3]
		n := slices.IndexFunc(lines[i+1:], func(line string) bool { return strings.TrimSpace(line) == marker })
		if n < 0 {
			return nil, fmt.Errorf("line %d: the block has no end", i+1)
		}
		body := make([]string, n)
		for j := range body {
			body[j] = strings.TrimPrefix(lines[i+1+j], indent)
		}
		b, err := read(language, body)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		if b.Script != "" || b.File != "" {
			b.Line, b.NotRun = i+1, reason(lines[:i])
			blocks = append(blocks, b)
		}
		i += n + 1
	}
	return blocks, nil
}

func read(language string, body []string) (Block, error) {
	switch language {
	case "":
		return Block{}, errors.New("the block must name its language: sh or console for commands, text for output")
	case "sh", "bash", "shell", "zsh":
		return Block{Script: strings.Join(body, "\n")}, nil
	case "console", "shell-session":
		return session(body), nil
	case "yaml":
		if name := fileName.FindStringSubmatch(strings.Join(body[:min(1, len(body))], "")); name != nil {
			return Block{File: name[1], Continued: name[2] != "", Text: strings.Join(body, "\n") + "\n"}, nil
		}
	}
	return Block{}, nil
}

// session tells the commands of a console from what they print.
func session(body []string) Block {
	var b Block
	var script []string
	continued := false
	for _, line := range body {
		if command, typed := strings.CutPrefix(line, "$ "); typed || continued {
			script, continued = append(script, command), strings.HasSuffix(line, `\`)
		} else if line != "" {
			b.Shown = append(b.Shown, line)
		}
	}
	b.Script = strings.Join(script, "\n")
	return b
}

// reason reads the last line that is not blank.
func reason(above []string) string {
	for _, line := range slices.Backward(above) {
		if match := notRun.FindStringSubmatch(line); match != nil {
			return match[1]
		} else if strings.TrimSpace(line) != "" {
			break
		}
	}
	return ""
}
