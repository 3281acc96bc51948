package windows

import (
	"encoding/pem"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

func render(b *pool.Boot, marked bool) ([]byte, error) {
	s := script{marked: marked}
	var identity strings.Builder
	for _, v := range node.Identity(b) {
		identity.WriteString(v.Name + "=" + v.Value + "\r\n")
	}
	s.write(ownPath("identity.env"), []byte(identity.String()), false)

	s.useProxy(b)
	s.shareProxy(b)
	s.trust(b.TrustedCAs)
	for _, f := range b.Files {
		s.write(quote(nativePath(f.Path)), f.Content, f.Mode&0o004 == 0)
	}

	var faults pool.Faults
	var postJoin []string
	for i, step := range b.Scripts {
		content, err := runnable(step.Content)
		if err != nil {
			faults.Add(step.Field, "%v", err)
		}
		name := fmt.Sprintf("%02d-%s.ps1", i, step.Name)
		s.write(ownPath(name), content, true)
		if step.Phase == api.PhasePostJoin {
			postJoin = append(postJoin, name)
			continue
		}
		s.call("Invoke-NodePoolScript", ownPath(name))
	}
	if len(b.UserData.Content) > 0 {
		content, err := mergeable(b.UserData.Content)
		if err != nil {
			faults.Add(b.UserData.Field, "%v", err)
		}
		s.write(ownPath("user-data.ps1"), content, true)
		s.call("Invoke-NodePoolScript", ownPath("user-data.ps1"))
	}
	if err := faults.Err(); err != nil {
		return nil, err
	}

	s.afterJoin(postJoin)
	if b.SelfJoin {
		s.join(b)
	}
	return s.block(), nil
}

func (s *script) write(path string, content []byte, private bool) {
	s.call("Write-NodePoolFile", path, encoded(content), "$"+strconv.FormatBool(private))
}

func (s *script) trust(cas []pool.TrustedCA) {
	for _, ca := range cas {
		// Windows imports only the first certificate of a file.
		for block, rest := pem.Decode(ca.PEM); block != nil; block, rest = pem.Decode(rest) {
			s.call("Import-NodePoolCA", encoded(block.Bytes))
		}
	}
}

// useProxy sends this process's requests through the proxy, and so those of the
// AWS tools and of the bootstrap.
func (s *script) useProxy(b *pool.Boot) {
	if b.Proxy == nil {
		return
	}
	// .NET has one proxy for all schemes, and every request to AWS is TLS.
	u, err := url.Parse(b.Proxy.HTTPS)
	if err != nil || u.Host == "" {
		return
	}
	password, _ := u.User.Password()
	s.call("Use-NodePoolProxy", quote(u.Scheme+"://"+u.Host), quote(u.User.Username()), quote(password), quote(bypassPattern(node.NoProxy(b))))
}

// bypassPattern returns a regular expression, which is all that .NET takes, for
// the URLs of the hosts in a list. It has no way to say a range.
func bypassPattern(noProxy []string) string {
	var hosts []string
	for _, host := range noProxy {
		if host == "*" {
			return "."
		}
		if _, err := netip.ParsePrefix(host); err != nil {
			hosts = append(hosts, regexp.QuoteMeta(strings.TrimLeft(host, "*.")))
		}
	}
	return `^\w+://([^/]+\.)?(` + strings.Join(hosts, "|") + `)(:\d+)?(/|$)`
}

// shareProxy gives the proxy to scripts and services.
func (s *script) shareProxy(b *pool.Boot) {
	var vars []string
	for _, v := range node.ProxyEnv(b) {
		// Windows does not tell names apart by case.
		if v.Name == strings.ToUpper(v.Name) {
			vars = append(vars, v.Name+"="+v.Value)
		}
	}
	if vars != nil {
		s.call("Set-NodePoolEnvironment", array(vars))
	}
}

// afterJoin leaves a task that runs scripts once kubelet has started, since in
// EKS's mode nothing of ours can follow the bootstrap.
func (s *script) afterJoin(names []string) {
	if len(names) == 0 {
		return
	}
	var task script
	task.call("Wait-NodePoolKubelet")
	for _, name := range names {
		task.call("Invoke-NodePoolScript", ownPath(name))
	}
	s.write(ownPath("post-join.ps1"), task.body(), true)
	s.call("Start-NodePoolTask", ownPath("post-join.ps1"))
}

func (s *script) join(b *pool.Boot) {
	flags := node.RegistrationFlags(b)
	if b.MaxPods > 0 {
		flags = append(flags, fmt.Sprintf("--max-pods=%d", b.MaxPods))
	}
	flags = append(flags, b.Kubelet.Flags...)

	s.call(`& (Join-Path $env:ProgramFiles 'Amazon\EKS\Start-EKSBootstrap.ps1')`,
		"-EKSClusterName", quote(b.Pool.Cluster),
		"-APIServerEndpoint", quote(b.Cluster.Endpoint),
		"-Base64ClusterCA", quote(b.Cluster.CertificateAuthority),
		"-ServiceCIDR", quote(b.Cluster.ServiceCIDR),
		"-DNSClusterIP", quote(b.Cluster.DNS),
		"-KubeletExtraArgs", quote(strings.Join(flags, " ")))
}
