// Package cloudinit renders user data for the images that boot with cloud-init:
// AL2023, AL2 and Ubuntu.
//
// The template is MIME. Its first part is a boothook that shuts kubelet's gate,
// applies a plan, and leaves it to two units to run the scripts and open the
// gate. Inline, the plan is in the boothook. Offloaded, it is the payload.
package cloudinit

import (
	"fmt"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
	"github.com/crossplane-contrib/nodepool/internal/userdata/trust"
)

// maxStubConfig is the size past which kubelet's settings leave a stub for a
// drop-in. Smaller ones stay, as older images read no drop-ins.
const maxStubConfig = 6 << 10

// Inline returns the user data when all of it stays in the launch template.
func Inline(b *pool.Boot) ([]byte, error) {
	own, err := readOwn(b, false)
	if err != nil {
		return nil, err
	}
	if b.UserData.Replace {
		return b.UserData.Content, nil
	}

	p := newPlan(b)
	p.identity()
	bare := p.Len()
	p.proxy()
	p.trust(b.TrustedCAs)
	p.prepare(own.scripts)

	// With nothing that could fail, kubelet needs no gate.
	hook := p.standalone()
	if p.Len() > bare {
		hook = boothook(b, hookOptions{Plan: p.String()})
	}
	config, _, err := nodeConfig(b, false)
	if err != nil {
		return nil, err
	}
	return document(hook, config, own.others), nil
}

// Offload returns a payload for S3, and the stub that fetches and applies it.
func Offload(b *pool.Boot) (payload, stub []byte, err error) {
	own, err := readOwn(b, true)
	if err != nil {
		return nil, nil, err
	}
	config, dropIn, err := nodeConfig(b, true)
	if err != nil {
		return nil, nil, err
	}

	early, late := splitCAs(b)
	payload = b.UserData.Content
	if !b.UserData.Replace {
		p := newPlan(b)
		p.identity()
		p.trust(late)
		p.configureNodeadm(dropIn, own.others)
		p.prepare(own.scripts)
		p.handOver(own.others)
		payload = p.standalone()
	}

	p := newPlan(b)
	p.proxy()
	p.trust(early)
	options := hookOptions{Plan: p.String(), URL: b.URL()}
	if !b.UserData.Rotating {
		options.Checksum = node.Checksum(payload)
	}
	return payload, document(boothook(b, options), config, nil), nil
}

// splitCAs returns the certificates that a stub may need to get through an
// intercepting proxy, and the rest.
func splitCAs(b *pool.Boot) (early, late []pool.TrustedCA) {
	if b.Proxy == nil {
		return nil, b.TrustedCAs
	}
	return trust.Split(b)
}

// nodeConfig returns our NodeConfig for the template, and any that is too large
// for a stub.
func nodeConfig(b *pool.Boot, offload bool) (inline, dropIn []byte, err error) {
	if !b.Traits().Nodeadm {
		return nil, nil, nil
	}
	spec, err := nodeadm.For(b)
	if err != nil {
		return nil, nil, err
	}
	if inline, err = spec.YAML(); err != nil {
		return nil, nil, fmt.Errorf("cannot write the NodeConfig: %w", err)
	}
	if !offload || len(inline) <= maxStubConfig || b.UserData.Replace || olderThan(b, dropInRelease) {
		return inline, nil, nil
	}
	early, late := spec.Split()
	if inline, err = early.YAML(); err != nil {
		return nil, nil, fmt.Errorf("cannot write the NodeConfig: %w", err)
	}
	dropIn, err = late.YAML()
	return inline, dropIn, err
}

func document(hook, config []byte, own []parts.Part) []byte {
	all := []parts.Part{{Type: parts.Boothook, Body: hook}}
	if config != nil {
		all = append(all, parts.Part{Type: parts.NodeConfig, Body: config})
	}
	return parts.Write(append(all, own...))
}
