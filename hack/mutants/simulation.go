package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
)

// A simulation is the path of a compiled test/simulation.
type simulation string

type violation struct {
	seed int
	text string
}

// build compiles the simulation into a directory, with other sources for some files.
func build(ctx context.Context, dir, name string, sources map[string]string) (simulation, error) {
	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[file], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		return "", err
	}
	overlayFile, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, name+".test")
	if err := os.WriteFile(overlayFile, overlay, 0o600); err != nil {
		return "", err
	}
	// Without debug information it links in half the time.
	out, err := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-ldflags=-s -w", "-overlay", overlayFile, "-o", binary, "./test/simulation").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("cannot compile the simulation: %w\n%s", err, out)
	}
	return simulation(binary), nil
}

// run plays histories until the first violation, and returns that or nil.
func (s simulation) run(ctx context.Context, focus string, firstSeed, histories int) (*violation, error) {
	cmd := exec.CommandContext(ctx, string(s), "-test.run", "^TestPromisesHold", "-test.failfast", "-test.timeout", "0")
	cmd.Env = append(os.Environ(), "FOCUS="+focus, "FIRST_SEED="+strconv.Itoa(firstSeed), "HISTORIES="+strconv.Itoa(histories))
	out, err := cmd.CombinedOutput()
	if found := firstViolation(string(out)); found != nil || err == nil {
		return found, nil
	}
	return nil, fmt.Errorf("the simulation ended without a verdict: %w\n%.2000s", err, out)
}

var violationLine = regexp.MustCompile(`(?m)_test\.go:\d+: seed (\d+): (.*)$`)

func firstViolation(output string) *violation {
	var first *violation
	for _, match := range violationLine.FindAllStringSubmatch(output, -1) {
		if seed, err := strconv.Atoi(match[1]); err == nil && (first == nil || seed < first.seed) {
			first = &violation{seed: seed, text: match[2]}
		}
	}
	return first
}
