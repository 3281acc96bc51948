package cloudinit

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/nodeadm"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
)

// own is the team's own user data, checked.
type own struct {
	// scripts run before the join, in the order that cloud-init would give them.
	scripts []parts.Part
	others  []parts.Part
}

// An ownReader checks the team's user data for the place that it is going to.
type ownReader struct {
	own

	boot    *pool.Boot
	offload bool
	faults  pool.Faults
	// where names the part being read in a fault.
	where string
	// configKeys are the keys of the cloud-config parts so far.
	configKeys map[string]bool
}

// readOwn checks all content, and splits up the team's user data.
func readOwn(b *pool.Boot, offload bool) (own, error) {
	r := &ownReader{boot: b, offload: offload, configKeys: map[string]bool{}}
	checkContent(b, &r.faults)
	if len(b.UserData.Content) == 0 {
		return own{}, r.faults.Err()
	}

	doc, err := parts.Read(b.UserData.Content)
	if err != nil {
		r.refusef("%v", err)
		return own{}, r.faults
	}
	if r.asWritten() {
		r.checkEnvelope(doc)
	}
	handled := slices.ContainsFunc(doc.Parts, func(p parts.Part) bool { return p.Type == parts.Handler })
	for i, p := range doc.Parts {
		if doc.Multipart {
			r.where = fmt.Sprintf("part %d: ", i+1)
		}
		if !parts.Known(p.Type) && !handled {
			r.refusef("is of no type that a node acts on: start it with #! or #cloud-config, or in MIME give it a Content-Type that cloud-init knows")
			continue
		}
		p.Filename = cmp.Or(p.Filename, fmt.Sprintf("part-%03d", i+1))
		r.read(p)
	}
	slices.SortStableFunc(r.scripts, func(a, b parts.Part) int { return strings.Compare(a.Filename, b.Filename) })
	return r.own, r.faults.Err()
}

func (r *ownReader) refusef(format string, args ...any) {
	r.faults.Add(cmp.Or(r.boot.UserData.Field, "spec.userData"), "%s%s", r.where, fmt.Sprintf(format, args...))
}

// asWritten reports whether the image reads the user's bytes with nothing of
// ours in between.
func (r *ownReader) asWritten() bool { return r.boot.UserData.Replace && !r.offload }

func (r *ownReader) checkEnvelope(doc parts.Document) {
	if !r.boot.SelfJoin && (!doc.Multipart || doc.Gzipped) {
		r.refusef("EKS adds its bootstrap only to uncompressed MIME multipart: wrap it, or use mode: Merge")
	}
	if doc.Unclosed && (r.boot.Traits().Nodeadm || !r.boot.SelfJoin) {
		r.refusef("nodeadm and EKS need MIME whose last boundary ends in --: add that, or use mode: Merge")
	}
	if doc.Unversioned {
		r.refusef("cloud-init ignores MIME without a MIME-Version header: add MIME-Version: 1.0")
	}
}

func (r *ownReader) read(p parts.Part) {
	b := r.boot
	if r.offload && !canOffload(b, p.Type) {
		// A type that only a handler knows is the user's text, and the handler is refused.
		if parts.Known(p.Type) {
			r.refusef("%s cannot apply %s from S3, where the payload goes because of its size, a Secret or spec.userData.storage: "+
				"use a script, or keep the payload in the launch template", b.Family, p.Type)
		}
		return
	}
	if distribution(b).OldCloudInit && strings.HasPrefix(p.Type, parts.Script+"-") {
		r.refusef("%s's cloud-init is too old for %s: put the script in node.files, under /var/lib/cloud/scripts", b.Family, p.Type)
		return
	}
	if p.Type == parts.NodeConfig {
		r.readNodeConfig(p)
		return
	}

	if r.asWritten() && p.Raw8Bit {
		r.refusef("cloud-init corrupts text outside ASCII in MIME: encode the part as base64, or use mode: Merge")
	}
	if !b.UserData.Replace && callsJoin(p.Body) {
		r.refusef("runs bootstrap.sh or nodeadm init, which would join the node twice: remove the call, or use mode: Replace")
	}
	if !b.UserData.Replace {
		p.Body = withInterpreter(p)
	}
	if p.Type == parts.Script && !bytes.HasPrefix(p.Body, []byte("#!")) && !distribution(b).OldCloudInit {
		r.refusef("a script must start with #!, with nothing before it")
	}
	if p.Type == parts.Script {
		r.scripts = append(r.scripts, p)
		return
	}
	if !utf8.Valid(p.Body) || !parts.IsPlain([]byte(p.MergeType)) {
		r.refusef("is not UTF-8 text with ASCII headers: put binary content in node.files")
		return
	}
	if p.Type == parts.CloudConfig {
		r.checkCloudConfig(p)
	}
	r.others = append(r.others, p)
}

// withInterpreter names one for a script that does not. AL2's cloud-init falls back to a shell, and later ones do not run it.
func withInterpreter(p parts.Part) []byte {
	const boothook = "#cloud-boothook"
	body := bytes.TrimLeft(p.Body, " \t\r\n")
	switch {
	case p.Type == parts.Boothook:
		if rest, marked := bytes.CutPrefix(body, []byte(boothook)); marked {
			body = bytes.TrimLeft(rest, " \t\r\n")
		}
		if !bytes.HasPrefix(body, []byte("#!")) {
			return slices.Concat([]byte(boothook+"\n#!/bin/sh\n"), body)
		}
	case !strings.HasPrefix(p.Type, parts.Script):
	case bytes.HasPrefix(body, []byte("#!")):
		return body
	default:
		return slices.Concat([]byte("#!/bin/sh\n"), body)
	}
	return p.Body
}

// canOffload reports whether a part still takes effect when it is written to a
// file after cloud-init has read the user data. With snaps, the fetch is later still.
func canOffload(b *pool.Boot, mediaType string) bool {
	switch mediaType {
	case parts.Script, parts.NodeConfig:
		return true
	case parts.CloudConfig, parts.Boothook, parts.PerBoot, parts.PerInstance, parts.PerOnce:
		return !distribution(b).Snaps
	}
	return false
}

func (r *ownReader) readNodeConfig(p parts.Part) {
	b := r.boot
	switch {
	case !b.Traits().Nodeadm:
		r.refusef("%s has no nodeadm to read a NodeConfig: use node.kubelet", b.Family)
		return
	case b.UserData.Secret:
		r.refusef("%s", secretNodeConfig)
		return
	case r.offload && olderThan(b, dropInRelease):
		r.refusef("release %s reads no NodeConfig from S3: set spec.image.release to one from %s or later", b.Release, dropInRelease)
	case r.asWritten() && p.Wrapped:
		r.refusef("nodeadm finds a NodeConfig only in a top-level part of type %s: move it, or use mode: Merge", parts.NodeConfig)
	}

	docs, err := nodeadm.Read(p.Body)
	if err != nil {
		r.refusef("is not a valid NodeConfig: %v", err)
	}
	if b.UserData.Replace {
		if len(docs) == 1 && docs[0].Respelt {
			r.refusef("nodeadm reads a NodeConfig that starts with a brace as JSON: write it without the outer braces, or use mode: Merge")
		}
		if len(docs) > 1 {
			r.refusef("nodeadm reads only the first YAML document: give each a part of its own, or use mode: Merge")
		}
		return
	}
	for _, doc := range docs {
		if len(doc.Unknown) > 0 {
			r.refusef("nodeadm would drop the %v: fix or remove it", doc.Unknown[0])
		}
		if fields := doc.Spec.Overrides(b); len(fields) > 0 {
			r.refusef("the NodeConfig would override what the pool or its class sets, or stop kubelet: remove %s", strings.Join(fields, ", "))
		}
		if doc.Spec.Instance.Environment != nil && olderThan(b, environmentRelease) {
			r.refusef("release %s ignores spec.instance.environment: set spec.image.release to one from %s or later", b.Release, environmentRelease)
		}
		if text, err := doc.Beside(b); err != nil {
			r.refusef("cannot be written: %v", err)
		} else if text != nil {
			r.others = append(r.others, parts.Part{Type: parts.NodeConfig, Body: text})
		}
	}
}
