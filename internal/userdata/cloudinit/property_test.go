package cloudinit

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/parts"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
)

var awkward = []string{
	"'", "''", `"`, `\`, `\n`, " ", "\t", "\n", "\r\n", "\r", "$(touch /tmp/injected)", "`touch /tmp/injected`", "; touch /tmp/injected;",
	"$HOME", "${x", "%s", "%n", "%", "*", "~", "!", "#", "&", "|", "<", "}", "-e", "EOF\n", "\nPYTHON\n", "{{.}}", ": ", "---\n",
	"\n--nodepool-part\n", "\n--nodepool-part--\n", "\n--//\n", "\nFrom x\n", "Content-Type: text/plain\n\n", "</powershell>",
	"✓", "’", "\u2028", "\u0085", "\x01", "\x7f", "word",
}

type generator struct{ *rand.Rand }

func (g generator) word() string { return awkward[g.IntN(len(awkward))] }

func (g generator) text() string {
	var text strings.Builder
	for range 1 + g.IntN(5) {
		text.WriteString(g.word())
	}
	return text.String()
}

func (g generator) bytes() []byte {
	return []byte(g.text() + []string{"", "", "", "\x00", "\xff\xfe"}[g.IntN(5)] + g.text())
}

// fill makes edits to a Boot, and keeps those that are not refused.
func fill(b *pool.Boot, offload bool, times int, edit func(b *pool.Boot, i int)) {
	for i := range times {
		edited := *b
		edit(&edited, i)
		if _, _, err := render(&edited, offload); err == nil {
			*b = edited
		}
	}
}

func awkwardBoot(g generator, mode sample.Mode, offload bool) *pool.Boot {
	b := mode.Bare()
	fill(b, offload, 60, func(b *pool.Boot, i int) {
		b.Files = append(b.Files, pool.File{Path: fmt.Sprintf("/etc/%d/f%s", i, strings.ReplaceAll(g.text(), "/", "")), Mode: 0o400 | g.Uint32N(0o400), Content: g.bytes()})
	})
	fill(b, offload, 10, func(b *pool.Boot, i int) {
		b.Scripts = append(b.Scripts, sample.Script(fmt.Sprint("s", i), api.PhasePostJoin, "#!/bin/sh\n"+string(g.bytes())))
		b.Units = append(b.Units, sample.Unit(fmt.Sprintf("u%d.service", i), "[Unit]\nDescription=x"+g.text()))
		b.TrustedCAs = append(b.TrustedCAs, pool.TrustedCA{Name: fmt.Sprint("ca", i), PEM: append(g.bytes(), sample.Certificate("ca")...)})
	})
	fill(b, offload, 60, func(b *pool.Boot, i int) {
		b.Kubelet.Flags = append(b.Kubelet.Flags, fmt.Sprintf("--flag%d=%s", i, g.word()))
	})
	fill(b, offload, 60, func(b *pool.Boot, _ int) {
		b.Proxy = &pool.Proxy{HTTPS: "http://proxy/" + g.word(), NoProxy: []string{g.word()}}
	})
	b.Kubelet.Config, _ = json.Marshal(map[string]string{"providerID": strings.Join(awkward, "") + g.text()})
	config, _ := json.Marshal(g.text())
	own := []parts.Part{{Type: parts.Script, Body: append([]byte("#!/bin/true\n"), g.bytes()...)}}
	if !offload || mode != sample.Ubuntu {
		own = append(own, parts.Part{Type: parts.CloudConfig, Body: []byte("final_message: " + strings.ReplaceAll(string(config), "\x7f", ""))})
	}
	b.UserData = sample.UserData(string(parts.Write(own)))
	return b
}

func TestAwkwardTextArrivesByteForByteOrIsRefused(t *testing.T) {
	t.Parallel()
	for i, mode := range sample.CloudInit {
		inBothPlaces(t, mode, func(t *testing.T, offload bool) {
			t.Helper()
			b := awkwardBoot(generator{rand.New(rand.NewPCG(uint64(i), uint64(len(t.Name()))))}, mode, offload)
			if len(b.Files) < 10 || len(b.Units) == 0 || len(b.Kubelet.Flags) == 0 || b.Proxy == nil {
				t.Fatal("so much was refused that little is left to check")
			}
			m := newMachine(t)
			m.apply(b, offload)
			m.expectContent(b, offload)
			m.expectKubeletSettings(b)

			out, err := m.Run("bash", "-c", `. /etc/nodepool/proxy.env; printf '%s\n' "$https_proxy" "${no_proxy##*example,}"`)
			m.must(err)
			expect(t, "the proxy", b.Proxy.HTTPS+"\n"+b.Proxy.NoProxy[0]+"\n", out)
			expect(t, "the traces of text that ran", 0, len(m.glob("/tmp/injected")))
		})
	}
}

func (m *machine) expectContent(b *pool.Boot, offload bool) {
	t := m.t
	t.Helper()
	only := func(pattern string) string {
		content, err := os.ReadFile(strings.Join(m.glob(pattern), " "))
		m.must(err)
		return string(content)
	}
	for _, f := range b.Files {
		expect(t, f.Path, string(f.Content), m.Read(f.Path))
		info, err := os.Stat(m.Path(f.Path))
		m.must(err)
		expect(t, "the mode of "+f.Path, os.FileMode(f.Mode), info.Mode())
	}
	for _, s := range b.Scripts {
		expect(t, s.Name, string(s.Content), only(stateDir+"/postjoin.d/*-"+s.Name))
	}
	for _, u := range b.Units {
		expect(t, u.Name, string(u.Content), m.Read(unitDir+"/"+u.Name))
	}
	for _, ca := range b.TrustedCAs {
		expect(t, ca.Name, string(ca.PEM), m.Read(caPath(b, ca)))
	}

	own, err := parts.Read(b.UserData.Content)
	m.must(err)
	expect(t, "the team's script", string(own.Parts[0].Body), only(stateDir+"/prejoin.d/*-user-data"))
	if len(own.Parts) > 1 {
		got := string(m.parts[len(m.parts)-1].Body)
		if offload {
			got = only("/etc/cloud/cloud.cfg.d/*")
		}
		expect(t, "the team's cloud-config", string(own.Parts[1].Body), got)
	}
}

func (m *machine) expectKubeletSettings(b *pool.Boot) {
	t := m.t
	t.Helper()
	var want, got map[string]any
	m.must(json.Unmarshal(b.Kubelet.Config, &want))
	flags := strings.Join(b.Kubelet.Flags, " ")

	if b.Family == api.FamilyAL2023 {
		spec := m.nodeConfig()
		expect(t, "kubelet's configuration", at(want, "providerID"), at(spec, "kubelet.config.providerID"))
		expect(t, "kubelet's flags", at(map[string]any{"flags": b.Kubelet.Flags}, "flags"), at(spec, "kubelet.flags"))
		return
	}
	const config = "/etc/kubernetes/kubelet/kubelet-config.json"
	m.Write(config, []byte("{}"))
	if out, err := m.Run(stateDir + "/kubelet"); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	m.must(json.Unmarshal([]byte(m.Read(config)), &got))
	expect(t, "kubelet's configuration", want, got)
	if b.SelfJoin {
		expect(t, "kubelet's flags", flags, strings.Split(m.Read("/tmp/bootstrap"), "\n")[6])
	} else {
		expect(t, "kubelet's flags", "KUBELET_EXTRA_ARGS=\" "+flags+"\"\n", m.Read("/run/nodepool-kubelet.env"))
	}
}
