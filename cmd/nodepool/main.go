// Nodepool renders, validates and compares node pools offline, and reads them
// from a cluster or imports them from AWS. Named kubectl-nodepool, it is a plugin of kubectl.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/posener/complete"
	"github.com/willabides/kongplete"

	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
	"github.com/crossplane-contrib/nodepool/internal/version"
)

// The exit statuses.
const (
	exitDone    = 0
	exitInvalid = 1
	exitUsage   = 2
	exitFailOn  = 3
)

type commands struct {
	Render     renderCommand     `cmd:"" help:"Print the resources that pools are composed of."`
	Userdata   userdataCommand   `cmd:"" help:"Print one pool's exact user data."`
	Validate   validateCommand   `cmd:"" help:"Report all that a cluster would refuse."`
	Diff       diffCommand       `cmd:"" help:"Say what an edit does to running nodes."`
	Get        getCommand        `cmd:"" help:"List pools, a line each, from a cluster."`
	Status     statusCommand     `cmd:"" help:"Show pools' revisions and pending changes, from a cluster."`
	Setup      setupCommand      `cmd:"" help:"Print CloudFormation for a class's bucket, IAM policies and roles."`
	Import     importCommand     `cmd:"" help:"Print a class and pools for a cluster's node groups, from AWS."`
	Completion completionCommand `cmd:"" help:"Print a shell's completion script."`
	Version    versionCommand    `cmd:"" help:"Print the version."`

	ShowVersion kong.VersionFlag `help:"Print the version." name:"version"`
}

const description = `EKS managed node groups on Crossplane. Only get and status need a cluster, and only import needs AWS.

Exit status: 0 done, 1 invalid input, 2 wrong call, 3 diff --fail-on matched, or status found a pool that needs a person.`

// A console is a command's view of its process.
type console struct {
	// program is the name of the executable.
	program  string
	in       io.Reader
	out, err io.Writer
}

// An exitError ends the program with a status, after its message if it has one.
type exitError struct {
	status  int
	message string
}

func (e exitError) Error() string { return e.message }

func wrongCall(format string, args ...any) error {
	return exitError{exitUsage, fmt.Sprintf(format, args...)}
}

// report prints findings, and fails if there is an error among them.
func (c *console) report(f preview.Findings) error {
	fmt.Fprint(c.err, report.Findings(f))
	return failIfInvalid(f)
}

func failIfInvalid(f preview.Findings) error {
	if len(f.Errors) > 0 {
		return exitError{status: exitInvalid}
	}
	return nil
}

func (c *console) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(c.err, "warning:", warning)
	}
}

// write prints what an encoder returned.
func (c *console) write(data []byte, err error) error {
	if err == nil {
		_, err = c.out.Write(data)
	}
	return err
}

func main() {
	program := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	os.Exit(run(&console{program: program, in: os.Stdin, out: os.Stdout, err: os.Stderr}, os.Args[1:]))
}

func run(c *console, args []string) int {
	name := "nodepool"
	if c.program == "kubectl-nodepool" {
		name = "kubectl nodepool"
	}
	parser := kong.Must(&commands{}, kong.Name(name), kong.Description(description), kong.Writers(c.out, c.err),
		kong.Vars{"version": version.String()}, kong.ConfigureHelp(kong.HelpOptions{Compact: true}))
	kongplete.Complete(parser, kongplete.WithPredictor("file", complete.PredictFiles("*")))

	if len(args) > 0 && args[0] == "help" {
		args = append(args[1:], "--help")
	}
	call, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(c.err, "error: %v\nRun \"%s --help\" for usage.\n", err, name)
		return exitUsage
	}
	if err = call.Run(c); err == nil {
		return exitDone
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitInvalid, err.Error()}
	}
	if exit.message != "" {
		fmt.Fprintln(c.err, "error:", exit.message)
	}
	return exit.status
}

type versionCommand struct{}

func (versionCommand) Run(c *console) error {
	_, err := fmt.Fprintln(c.out, version.String())
	return err
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of bash, zsh and fish."`
}

func (completionCommand) Help() string {
	return `Examples:

	source <(nodepool completion bash)
	nodepool completion fish > ~/.config/fish/completions/nodepool.fish`
}

// The program completes its own arguments when COMP_LINE is set.
var completions = map[string]string{
	"bash": "complete -o filenames -C PROGRAM PROGRAM\n",
	"zsh":  "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }\nautoload -Uz bashcompinit && bashcompinit\ncomplete -C PROGRAM PROGRAM\n",
	"fish": "complete -c PROGRAM -f -a '(env COMP_LINE=(commandline -cp) PROGRAM)'\n",
}

func (cmd completionCommand) Run(c *console) error {
	program := "nodepool"
	if c.program == "kubectl-nodepool" {
		program = c.program
	}
	return c.write([]byte(strings.ReplaceAll(completions[cmd.Shell], "PROGRAM", program)), nil)
}
