// Package marker reads, from an instance's console, which step of its user data failed.
//
// A console can hold Secrets. So nothing leaves this package but a number and
// a step, which is one of a few fixed words or has the form of a script's name.
package marker

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Failure is a step that failed.
type Failure struct {
	// Step is such as "download" or "script mount".
	Step string
	// Status is its exit status, or 0 if the console does not tell.
	Status int32
}

// String returns a clause, such as: the step "download" failed with exit status 254.
func (f Failure) String() string {
	if f.Status == 0 {
		return fmt.Sprintf("the step %q failed", f.Step)
	}
	return fmt.Sprintf("the step %q failed with exit status %d", f.Step, f.Status)
}

const (
	// prefix is what the kernel, the journal and a login prompt put before a line.
	prefix = `^(?:[\w.-]+ login: )?(?:\[ *\d+\.\d+\] )?(?:[\w@.-]+\[\d+\]: )?nodepool: `
	// name is the API's rule for a script's name.
	name = `([a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?)`
	// maxLine spares the patterns a long line. The longest of ours holds an S3 URL.
	maxLine = 2048
)

var (
	// current is the line that every renderer writes. Running nodes keep their user data,
	// so its form lasts. The full stop shows that the status was not cut short.
	current = regexp.MustCompile(prefix + `step (?:(setup|download|checksum)|script/` + name + `) ended with status (-?[1-9]\d{0,9})\.$`)

	// Revisions that an earlier release rendered write only these, which have no status.
	oldScript   = regexp.MustCompile(prefix + `/var/lib/nodepool/(?:prejoin|join|postjoin)\.d/\d{3}-` + name + ` failed$`)
	oldDownload = regexp.MustCompile(prefix + `cannot (?:download|fetch) s3://\S+(?: so this node does not join)?$`)
	oldChecksum = regexp.MustCompile(prefix + `s3://\S+ has the wrong checksum(?:, so this node does not join)?$`)

	// noise is what a serial line and a terminal's colours add.
	noise = regexp.MustCompile(`\x00|\x1b\[[0-9;?]*[A-Za-z]`)
)

// ownScripts are steps that the renderers run as scripts, but that are none of node.scripts.
var ownScripts = []string{"bootstrap", "instance-store", "units", "user-data"}

// Find returns the last failure that a console shows, preferring one with a status.
func Find(console string) (last Failure, found bool) {
	for line := range strings.FieldsFuncSeq(noise.ReplaceAllString(console, ""), func(r rune) bool { return r == '\n' || r == '\r' }) {
		if f, ok := parse(line); ok && (f.Status != 0 || last.Status == 0) {
			last, found = f, true
		}
	}
	return last, found
}

func parse(line string) (Failure, bool) {
	if len(line) > maxLine || !strings.Contains(line, "nodepool: ") {
		return Failure{}, false
	}
	if match := current.FindStringSubmatch(line); match != nil {
		status, err := strconv.ParseInt(match[3], 10, 32)
		if match[2] != "" {
			return Failure{scriptStep(match[2]), int32(status)}, err == nil
		}
		return Failure{match[1], int32(status)}, err == nil
	}
	switch match := oldScript.FindStringSubmatch(line); {
	case match != nil:
		return Failure{Step: scriptStep(match[1])}, true
	case oldDownload.MatchString(line):
		return Failure{Step: "download"}, true
	case oldChecksum.MatchString(line):
		return Failure{Step: "checksum"}, true
	}
	return Failure{}, false
}

func scriptStep(name string) string {
	if slices.Contains(ownScripts, name) {
		return name
	}
	return "script " + name
}
