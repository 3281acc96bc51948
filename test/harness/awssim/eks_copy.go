package awssim

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"mime/multipart"
	"net/textproto"
	"slices"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/pelletier/go-toml/v2"
)

const invalidConfiguration = "Ec2LaunchTemplateInvalidConfiguration"

// copyOf returns the version of EKS's own template that boots t, and makes it if need be.
func (s *Sim) copyOf(g *group, t target) (*version, error) {
	if v := g.copies[t]; v != nil && !v.deleted {
		return v, nil
	}
	source := value(t.source)
	v := &version{source: t.source, data: source.data, userData: source.userData}
	if !g.custom() {
		var err error
		if v.userData, err = withBootstrap(g, source.userData); err != nil {
			return nil, err
		}
		if len(v.userData) > maxUserData && !s.opts.Behavior.UnlimitedMergedUserData {
			return nil, fmt.Errorf("user data is limited to %d bytes, and has %d once merged", maxUserData, len(v.userData))
		}
		v.data.UserData = new(base64.StdEncoding.EncodeToString(v.userData))
		v.data.ImageId = new(s.publishedImage(releaseLine{g.os(), t.version}, string(g.spec.AmiType), g.architecture(), t.release))
	}
	if t.source == nil {
		withoutTemplate(g, &v.data)
	}
	v.data.IamInstanceProfile = &ec2types.LaunchTemplateIamInstanceProfileSpecification{Name: new("eks-" + g.uuid)}
	if len(v.data.SecurityGroupIds)+len(v.data.NetworkInterfaces) == 0 {
		v.data.SecurityGroupIds = []string{g.cluster.SecurityGroupID}
	}
	if g.copy == nil {
		g.copy = s.newTemplate("eks-"+g.uuid, g.eksTags())
		g.copy.copied = true
	}
	s.addVersion(g.copy, v)
	g.copies[t] = v
	return v, nil
}

// withoutTemplate adds what EKS chooses for a group that has no template.
func withoutTemplate(g *group, data *ec2types.ResponseLaunchTemplateData) {
	device, hops := "/dev/xvda", int32(2)
	switch g.os() {
	case AL2023:
		hops = 1
	case Bottlerocket:
		device = "/dev/xvdb"
	case Windows:
		device = "/dev/sda1"
	case AL2, Ubuntu:
	}
	data.MetadataOptions = &ec2types.LaunchTemplateInstanceMetadataOptions{HttpPutResponseHopLimit: &hops}
	data.BlockDeviceMappings = []ec2types.LaunchTemplateBlockDeviceMapping{{
		DeviceName: &device, Ebs: &ec2types.LaunchTemplateEbsBlockDevice{VolumeSize: g.spec.DiskSize, DeleteOnTermination: new(true)},
	}}
}

func (g *group) eksTags() map[string]string {
	return map[string]string{"eks:cluster-name": g.cluster.Name, "eks:nodegroup-name": g.name}
}

// withBootstrap merges user data with a stand-in for EKS's own, of about its size.
func withBootstrap(g *group, userData []byte) ([]byte, error) {
	c := g.cluster
	switch g.os() {
	case Bottlerocket:
		return mergeTOML(c, userData)
	case Windows:
		if len(userData) > 0 && !bytes.Contains(userData, []byte("<powershell>")) {
			return nil, errors.New("user data is not in a <powershell> block")
		}
		return fmt.Appendf(slices.Clip(userData), "\n<powershell>\n& $EKSBootstrapScriptFile -EKSClusterName %q -APIServerEndpoint %q -Base64ClusterCA %q\n</powershell>\n",
			c.Name, c.Endpoint, c.CertificateAuthority), nil
	case AL2:
		return mergeMIME(g, userData, "text/x-shellscript", fmt.Appendf(nil,
			"#!/bin/bash\n/etc/eks/bootstrap.sh %q --apiserver-endpoint %q --b64-cluster-ca %q\n", c.Name, c.Endpoint, c.CertificateAuthority))
	case AL2023, Ubuntu:
	}
	return mergeMIME(g, userData, "application/node.eks.aws", fmt.Appendf(nil,
		"apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster:\n    name: %q\n    apiServerEndpoint: %q\n    certificateAuthority: %q\n    cidr: %q\n",
		c.Name, c.Endpoint, c.CertificateAuthority, c.ServiceCIDR))
}

func mergeMIME(g *group, userData []byte, contentType string, bootstrap []byte) ([]byte, error) {
	parts, ok := mimeParts(userData)
	if !ok && len(userData) > 0 {
		return nil, errors.New("user data was not in the MIME multipart format")
	}
	out := bytes.NewBufferString("MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"" + g.uuid + "\"\n\n")
	w := multipart.NewWriter(out)
	if err := w.SetBoundary(g.uuid); err != nil {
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

// mergeTOML lets the user's keys win. Comments do not survive it.
func mergeTOML(c *cluster, userData []byte) ([]byte, error) {
	document := map[string]any{}
	if toml.Unmarshal(userData, &document) != nil {
		return nil, errors.New("user data was not in the TOML format")
	}
	table := document
	for _, name := range [...]string{"settings", "kubernetes"} {
		inner, ok := table[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			table[name] = inner
		}
		table = inner
	}
	for key, text := range map[string]any{"cluster-name": c.Name, "api-server": c.Endpoint, "cluster-certificate": c.CertificateAuthority} {
		table[key] = cmp.Or(table[key], text)
	}
	return toml.Marshal(document)
}
