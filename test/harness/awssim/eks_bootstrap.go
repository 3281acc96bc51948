package awssim

import (
	"bytes"
	"errors"
	"fmt"
	"mime/multipart"
	"net/netip"
	"net/textproto"
	"slices"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/pelletier/go-toml/v2"
)

// A Bootstrap is what EKS adds to the user data of one of its own images. Its text imitates EKS's, at about its size.
type Bootstrap struct {
	OS      OS
	Cluster Cluster
	Labels  map[string]string
	// Taints are in kubelet's form: key=value:Effect.
	Taints []string
}

// bootstrapMaxPods stands for the limit that EKS works out from the instance types.
const bootstrapMaxPods = 17

var taintEffects = map[ekstypes.TaintEffect]string{
	ekstypes.TaintEffectNoSchedule: "NoSchedule", ekstypes.TaintEffectNoExecute: "NoExecute", ekstypes.TaintEffectPreferNoSchedule: "PreferNoSchedule",
}

func (g *group) bootstrap(t target, image string) Bootstrap {
	const prefix = "eks.amazonaws.com/"
	b := Bootstrap{OS: g.os(), Cluster: g.cluster.Cluster}
	b.Labels = merged(g.labels, map[string]string{prefix + "nodegroup": g.name, prefix + "nodegroup-image": image, prefix + "capacityType": string(g.spec.CapacityType)})
	if v := t.source; v != nil {
		b.Labels[prefix+"sourceLaunchTemplateId"], b.Labels[prefix+"sourceLaunchTemplateVersion"] = v.templateID, v.name()
	}
	for _, taint := range g.taints {
		b.Taints = append(b.Taints, value(taint.Key)+"="+value(taint.Value)+":"+taintEffects[taint.Effect])
	}
	return b
}

func (b Bootstrap) flags() []string {
	var labels []string
	for _, key := range sortedKeys(b.Labels) {
		labels = append(labels, key+"="+b.Labels[key])
	}
	flags := []string{"--node-labels=" + strings.Join(labels, ",")}
	if len(b.Taints) > 0 {
		flags = append(flags, "--register-with-taints="+strings.Join(b.Taints, ","))
	}
	return flags
}

func (b Bootstrap) dnsAddress() string {
	const tenth = 10
	services, _ := netip.ParsePrefix(b.Cluster.ServiceCIDR) // A cluster without a range has no address.
	address := services.Addr()
	for range tenth {
		address = address.Next()
	}
	return address.String()
}

// Merge returns the user data that instances get.
func (b Bootstrap) Merge(userData []byte) ([]byte, error) {
	c, extra := b.Cluster, fmt.Sprintf("%s --max-pods=%d", strings.Join(b.flags(), " "), bootstrapMaxPods)
	switch b.OS {
	case Bottlerocket:
		return b.mergeTOML(userData)
	case Windows:
		own, found := bytes.CutPrefix(bytes.TrimSpace(userData), []byte("<powershell>"))
		if own, _, _ = bytes.Cut(own, []byte("</powershell>")); len(userData) > 0 && !found {
			return nil, errors.New("user data is not in a <powershell> block")
		}
		return fmt.Appendf(nil, "<powershell>%s\n& $EKSBootstrapScriptFile -EKSClusterName %q -APIServerEndpoint %q -Base64ClusterCA %q -DNSClusterIP %q -KubeletExtraArgs %q\n</powershell>\n",
			own, c.Name, c.Endpoint, c.CertificateAuthority, b.dnsAddress(), extra), nil
	case AL2:
		return mergeMIME(userData, "text/x-shellscript", fmt.Appendf(nil,
			"#!/bin/bash\nset -ex\n/etc/eks/bootstrap.sh %q --kubelet-extra-args %q --b64-cluster-ca %q --apiserver-endpoint %q --dns-cluster-ip %q --use-max-pods false\n",
			c.Name, extra, c.CertificateAuthority, c.Endpoint, b.dnsAddress()))
	case AL2023, Ubuntu:
	}
	config := fmt.Appendf(nil, `---
apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster:
    apiServerEndpoint: %s
    certificateAuthority: %s
    cidr: %s
    name: %q
  kubelet:
    config:
      maxPods: %d
      clusterDNS:
      - %s
    flags:
`, c.Endpoint, c.CertificateAuthority, c.ServiceCIDR, c.Name, bootstrapMaxPods, b.dnsAddress())
	for _, flag := range b.flags() {
		config = fmt.Appendf(config, "    - %q\n", flag)
	}
	return mergeMIME(userData, "application/node.eks.aws", config)
}

func mergeMIME(userData []byte, contentType string, bootstrap []byte) ([]byte, error) {
	const boundary = "//"
	parts, ok := mimeParts(userData)
	if !ok && len(userData) > 0 {
		return nil, errors.New("user data was not in the MIME multipart format")
	}
	out := bytes.NewBufferString("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"" + boundary + "\"\n\n")
	w := multipart.NewWriter(out)
	if err := w.SetBoundary(boundary); err != nil {
		return nil, err
	}
	for _, p := range append(parts, part{textproto.MIMEHeader{"Content-Type": {contentType}}, bootstrap}) {
		body, err := w.CreatePart(p.header)
		if err != nil {
			return nil, err
		}
		if _, err := body.Write(p.body); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return out.Bytes(), err
}

// mergeTOML lets the user's keys win, and writes every key with its whole path. Comments do not survive it.
func (b Bootstrap) mergeTOML(userData []byte) ([]byte, error) {
	document := map[string]any{}
	if toml.Unmarshal(userData, &document) != nil {
		return nil, errors.New("user data was not in the TOML format")
	}
	labels, taints := map[string]any{}, map[string]any{}
	for key, text := range b.Labels {
		labels[key] = text
	}
	for _, taint := range b.Taints {
		key, rest, _ := strings.Cut(taint, "=")
		taints[key] = rest
	}
	lines := map[string]any{}
	flatten(lines, "settings.kubernetes.", map[string]any{
		"cluster-name": b.Cluster.Name, "api-server": b.Cluster.Endpoint, "cluster-certificate": b.Cluster.CertificateAuthority,
		"cluster-dns-ip": b.dnsAddress(), "max-pods": bootstrapMaxPods, "node-labels": labels, "node-taints": taints,
	})
	flatten(lines, "", document)
	var out bytes.Buffer
	for _, path := range sortedKeys(lines) {
		var line bytes.Buffer
		if err := toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{"_": lines[path]}); err != nil {
			return nil, err
		}
		out.Write(slices.Concat([]byte(path), line.Bytes()[1:]))
	}
	return out.Bytes(), nil
}

func flatten(into map[string]any, prefix string, table map[string]any) {
	for key, item := range table {
		spelt, _ := toml.Marshal(map[string]int{key: 0}) // Any string is a key.
		path := prefix + strings.TrimSuffix(string(spelt), " = 0\n")
		if inner, isTable := item.(map[string]any); isTable {
			flatten(into, path+".", inner)
		} else {
			into[path] = item
		}
	}
}
