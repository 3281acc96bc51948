package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane-contrib/nodepool/internal/cli/live"
	"github.com/crossplane-contrib/nodepool/internal/cli/report"
)

// maxMisses is how many reads in a row may fail before a watch ends.
const maxMisses = 5

type statusCommand struct {
	Pool string `arg:"" help:"A pool or a claim. The default is all." optional:""`

	clusterFlags

	Check    bool          `help:"Exit with status 3 if a pool needs a person."`
	Watch    bool          `help:"Follow the pools until they have settled, or one needs a person." short:"w"`
	Interval time.Duration `default:"2s" help:"Time between two reads of --watch."`
}

func (statusCommand) Help() string {
	return `Shows each revision with its template version, object, nodes and why it is kept, and what a deletion waits for, also once the pool itself is gone. It also shows node groups that were left behind in EKS, and how to take one back or delete it.

A pool needs a person if it is invalid or Degraded, waits for approval, or has a deletion that is blocked.

Examples:

	nodepool status web -n team-a
	nodepool status web -n team-a --watch
	kubectl nodepool status -A --check -o json`
}

func (cmd statusCommand) Run(c *console) error {
	switch {
	case cmd.Watch && cmd.Output == "json":
		return wrongCall("--watch prints text: remove -o json")
	case cmd.Interval <= 0:
		return wrongCall("--interval must be more than 0")
	}
	snapshot, err := cmd.read(cmd.Pool)
	if err != nil {
		return err
	}
	c.warn(snapshot.Warnings...)
	pools := live.Summarise(snapshot)
	switch {
	case len(pools) == 0 && cmd.Pool != "":
		return fmt.Errorf("there is no pool %q in %s, and nothing is left of one", cmd.Pool, snapshot.Where())
	case cmd.Output == "json":
		err = c.write(report.JSON(struct {
			Pools []*live.Summary `json:"pools"`
		}{append([]*live.Summary{}, pools...)}))
	case len(pools) == 0:
		c.warn("there is no pool in " + snapshot.Where())
	case cmd.Watch:
		return cmd.watch(c, pools)
	default:
		err = c.write([]byte(report.StatusText(pools)), nil)
	}
	if err == nil && cmd.Check {
		return check(pools)
	}
	return err
}

// watch prints a pool's line whenever that changes, so its output also suits a log.
func (cmd statusCommand) watch(c *console, pools []*live.Summary) error {
	shown, misses := map[string]string{}, 0
	for {
		for _, p := range pools {
			if name, line := p.Namespace+"/"+p.Name, report.Progress(p); shown[name] != line {
				shown[name] = line
				fmt.Fprintln(c.out, time.Now().Format(time.TimeOnly), name, line)
			}
		}
		if err := check(pools); err != nil || !slices.ContainsFunc(pools, (*live.Summary).Unfinished) {
			return err
		}
		time.Sleep(cmd.Interval)
		snapshot, err := cmd.read(cmd.Pool)
		if err == nil {
			pools, misses = live.Summarise(snapshot), 0
		} else if misses++; misses == maxMisses {
			return err
		}
	}
}

func check(pools []*live.Summary) error {
	var needs []string
	for _, p := range pools {
		if reason := p.NeedsPerson(); reason != "" {
			needs = append(needs, fmt.Sprintf("%s/%s (%s)", p.Namespace, p.Name, reason))
		}
	}
	if len(needs) > 0 {
		return exitError{exitFailOn, "a person is needed for " + strings.Join(needs, ", ")}
	}
	return nil
}
