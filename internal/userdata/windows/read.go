package windows

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

var (
	utf8Mark = []byte("\xef\xbb\xbf")

	// otherFormat matches the start of a tag, the launch agent's YAML, or what is meant for Linux.
	otherFormat = regexp.MustCompile(`(?i)^\s*(<[a-z]|version: |#cloud-config|MIME-Version:|Content-Type:|#!.*\b(ba|da|z)?sh\b)`)
	agentFormat = regexp.MustCompile(`^\s*(<[a-z]|version: )`)

	otherTag     = regexp.MustCompile(`<(persist|script|detach|runAsLocalSystem|powershellArguments)>`)
	blockComment = regexp.MustCompile(`(?s)<#.*?#>`)
	bootstrap    = regexp.MustCompile(`(?im)^[^#\n]*Start-EKSBootstrap`)

	errOneBlock = errors.New("must be one " + openTag + " block, with nothing beside it")
	errJoins    = errors.New("names Start-EKSBootstrap, which is run for you afterwards: " +
		"remove the call, or join the node yourself with one of the class's images and userData.mode: Replace")
)

// unwrap returns what is inside the tags, if the content starts with one.
func unwrap(content []byte) (inner []byte, wrapped bool, err error) {
	rest, wrapped := bytes.CutPrefix(bytes.TrimSpace(bytes.TrimPrefix(content, utf8Mark)), []byte(openTag))
	if !wrapped {
		return content, false, nil
	}
	inner, after, closed := bytes.Cut(rest, []byte(closeTag))
	if tag := otherTag.Find(after); tag != nil {
		return nil, true, fmt.Errorf("has the tag %s beside its %s block, and EKS keeps only that block: remove the tag, or use one of the class's images with mode: Replace", tag, openTag)
	}
	if !closed || len(after) > 0 {
		return nil, true, errOneBlock
	}
	return inner, true, nil
}

// mergeable returns a team's user data, with or without its tags, as a script.
func mergeable(content []byte) ([]byte, error) {
	inner, _, err := unwrap(content)
	if err != nil {
		return nil, err
	}
	return runnable(inner)
}

// runnable returns the file that Windows PowerShell reads as the given script.
// Without a byte order mark it would read other than ASCII in the system's code page.
func runnable(content []byte) ([]byte, error) {
	text := bytes.TrimPrefix(content, utf8Mark)
	switch {
	case !utf8.Valid(content):
		return nil, errors.New("must be PowerShell in UTF-8")
	case otherFormat.Match(text):
		return nil, errors.New("must be PowerShell, and starts like another format")
	case joins(text):
		return nil, errJoins
	case utf8.RuneCount(text) == len(text):
		return content, nil
	}
	return slices.Concat(utf8Mark, text), nil
}

func joins(text []byte) bool {
	// Nearly every script is spared the slower search.
	return bytes.Contains(bytes.ToLower(text), []byte("start-eksbootstrap")) && bootstrap.Match(blockComment.ReplaceAll(text, nil))
}

// checkReplacement checks user data that is used as it is. EKS and our stub take
// one block. The launch agent, if it alone reads it, also takes other tags and YAML.
func checkReplacement(b *pool.Boot, agentOnly bool) error {
	content := b.UserData.Content
	_, wrapped, err := unwrap(content)
	switch {
	case !utf8.Valid(content) || bytes.HasPrefix(content, utf8Mark):
		err = errors.New("must be UTF-8, without a byte order mark")
	case agentOnly && agentFormat.Match(content) && (!wrapped || bytes.Contains(content, []byte(closeTag))):
		err = nil
	case !wrapped:
		err = errOneBlock
	case !b.SelfJoin && joins(content):
		err = errJoins
	}
	if err != nil {
		return pool.Faults{pool.Invalid(b.UserData.Field, "%v", err)}
	}
	return nil
}
