// Package userdata renders a pool's Boot as its image family's user data. It is
// pure, and gives the same bytes for the same Boot.
package userdata

import (
	"bytes"
	"slices"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/bottlerocket"
	"github.com/crossplane-contrib/nodepool/internal/userdata/cloudinit"
	"github.com/crossplane-contrib/nodepool/internal/userdata/ignition"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/windows"
)

// UserData is one revision's rendered user data.
type UserData struct {
	// Payload is what the node ends up applying.
	Payload []byte
	// Template is what the launch template holds: the payload, or a stub that
	// fetches it.
	Template []byte
	// Offloaded is true if the payload goes to S3.
	Offloaded bool
}

// A renderer writes one format, and leaves it to this package to choose between the template and S3.
type renderer struct {
	check func(*pool.Boot) (warnings []string, err error)
	lint  func(*pool.Boot) []string
	// full names a failed step on the console. lean takes no more room than the
	// first release did, so that what fitted then still does.
	full, lean form
	// verbatim is true if it compresses nothing, so that content far past
	// the limit need not be rendered inline to learn that it does not fit.
	verbatim bool
}

// A form is one way to write a format.
type form struct {
	inline  func(*pool.Boot) ([]byte, error)
	offload func(*pool.Boot) (payload, stub []byte, err error)
}

var renderers = map[ami.Format]renderer{
	ami.FormatCloudInit:    {cloudinit.Check, cloudinit.Lint, form{cloudinit.Inline, cloudinit.Offload}, form{cloudinit.Inline, cloudinit.Offload}, true},
	ami.FormatBottlerocket: {bottlerocket.Check, bottlerocket.Lint, form{bottlerocket.Inline, bottlerocket.Offload}, form{bottlerocket.Inline, bottlerocket.Offload}, false},
	ami.FormatIgnition:     {ignition.Check, ignition.Lint, form{ignition.Inline, ignition.Offload}, form{ignition.InlineUnmarked, ignition.OffloadUnmarked}, false},
	ami.FormatPowerShell:   {windows.Check, windows.Lint, form{windows.Inline, windows.Offload}, form{windows.InlineUnmarked, windows.OffloadUnmarked}, false},
	ami.FormatOpaque:       {checkCustom, lintCustom, form{inlineCustom, offloadCustom}, form{inlineCustom, offloadCustom}, false},
}

func rendererOf(b *pool.Boot) (renderer, error) {
	f, ok := renderers[b.Traits().Format]
	if !ok {
		return renderer{}, pool.Invalid("spec.image.family", "there is no family %q", b.Family)
	}
	return f, nil
}

// Check refuses what the family cannot do, without rendering anything or
// parsing content. It also runs for revisions that already exist. Its error is
// a pool.Faults.
func Check(b *pool.Boot) (warnings []string, err error) {
	f, err := rendererOf(b)
	if err == nil {
		warnings, err = f.check(b)
	}
	return warnings, pool.FaultsOf(err).Err()
}

// Render returns the user data of a Boot that has passed Check. Its error is a
// pool.Faults.
func Render(b *pool.Boot) (UserData, error) {
	u, err := inlineOrOffload(clean(b))
	return u, pool.FaultsOf(err).Err()
}

// Lint returns the warnings that take parsing a Boot's content.
func Lint(b *pool.Boot) []string {
	f, err := rendererOf(b)
	if err != nil {
		return nil
	}
	return f.lint(clean(b))
}

// clean takes out what an editor on Windows leaves in text that Linux is to read. The
// revision is of the bytes as given, so that no running pool's changes.
func clean(b *pool.Boot) *pool.Boot {
	if format := b.Traits().Format; format == ami.FormatPowerShell || format == ami.FormatOpaque {
		return b
	}
	c := *b
	c.UserData.Content, c.Scripts, c.Units = bytes.TrimPrefix(b.UserData.Content, pool.ByteOrderMark), slices.Clone(b.Scripts), slices.Clone(b.Units)
	for i, s := range c.Scripts {
		c.Scripts[i].Content = node.Clean(s.Content)
	}
	for i, u := range c.Units {
		c.Units[i].Content = node.Clean(u.Content)
	}
	return &c
}

func inlineOrOffload(b *pool.Boot) (UserData, error) {
	f, err := rendererOf(b)
	if err != nil {
		return UserData{}, err
	}
	mustInline := b.Storage == api.StorageInline && !b.UserData.Rotating
	mustOffload := b.Storage == api.StorageS3 || b.HasSecret || b.UserData.Rotating || (f.verbatim && total(contents(b)) > 2*Limit(b))
	if mustOffload && !mustInline {
		return offload(f, b)
	}

	payload, err := inline(f, b)
	switch {
	case err != nil:
		// EKS reads only part of TOML, and never sees a payload.
		if u, offloadErr := offload(f, b); offloadErr == nil && !mustInline {
			return u, nil
		}
		return UserData{}, err
	case fits(b, payload, !mustInline):
		return UserData{Payload: payload, Template: payload}, nil
	case mustInline:
		return UserData{}, pool.Invalid("spec.userData.storage",
			"the user data has %d bytes and the launch template has room for %d: remove Inline, or shorten %s",
			len(payload), room(b, payload, false), largest(append(contents(b), settings(b)...)))
	}
	return offload(f, b)
}

// inline leaves out the pool's own labels and the marker if they alone are in the
// way. A node joins without them, so they neither refuse a pool nor move it to S3.
func inline(f renderer, b *pool.Boot) ([]byte, error) {
	payload, err := f.full.inline(node.WithPoolLabels(b))
	if nearMiss := len(payload) > Limit(b) && len(payload) <= 2*Limit(b); err != nil || nearMiss {
		return f.lean.inline(b)
	}
	return payload, nil
}

// offload leaves out the same.
func offload(f renderer, b *pool.Boot) (UserData, error) {
	if u, err := offloadAs(f.full, node.WithPoolLabels(b)); err == nil {
		return u, nil
	}
	return offloadAs(f.lean, b)
}

func offloadAs(f form, b *pool.Boot) (UserData, error) {
	payload, stub, err := f.offload(b)
	switch {
	case err != nil:
		return UserData{}, err
	case len(payload) > pool.MaxPayload:
		return UserData{}, pool.Invalid(largest(append(contents(b), settings(b)...)),
			"the payload has %d bytes once encoded, past the limit of %d, and this is its largest part: have a script download the bulk",
			len(payload), pool.MaxPayload)
	case !fits(b, stub, false):
		return UserData{}, pool.Invalid(largestInStub(f, b),
			"a node needs this before it can fetch from S3, which makes %d bytes where the launch template has room for %d: shorten it",
			len(stub), room(b, stub, false))
	}
	return UserData{Payload: payload, Template: stub, Offloaded: true}, nil
}
