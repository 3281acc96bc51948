package cloudinit

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// units installs the user's units. The join waits for each to start, except
// for those that themselves wait for the join.
func (p *plan) units() {
	units := p.boot.Units
	waiting := p.waitingForJoin()
	var before, after []string
	for _, u := range units {
		mode := uint32(0o644)
		if u.Secret {
			mode = 0o600
		}
		p.put(unitDir+"/"+u.Name, mode, u.Content)

		switch {
		case strings.Contains(u.Name, "@."):
			// A template runs only as an instance that something else names.
		case isTriggered(u, units):
			before = append(before, command("systemctl", "enable", u.Name))
		case waiting[u.Name]:
			after = append(after, command("systemctl", "enable", u.Name), command("systemctl", "start", "--no-block", u.Name))
		default:
			before = append(before, command("systemctl", "enable", u.Name), command("systemctl", "start", u.Name))
		}
	}
	if len(before) > 0 {
		p.commands(preJoin, "units", before...)
	}
	if len(after) > 0 {
		p.commands(postJoin, "units", after...)
	}
}

// waitingForJoin returns the units that cannot start before kubelet, whether by
// their own word or through another of the user's.
func (p *plan) waitingForJoin() map[string]bool {
	waiting := map[string]bool{
		p.image.Kubelet: true, "nodeadm-run.service": true, "nodepool-prejoin.service": true, "nodepool-postjoin.service": true,
		"multi-user.target": true, "graphical.target": true, "default.target": true, "cloud-init.target": true,
		"cloud-final.service": joinsInCloudFinal(p.boot),
	}
	needs := map[string][]string{}
	for _, u := range p.boot.Units {
		options, _ := unit.DeserializeOptions(bytes.NewReader(u.Content)) // checkContent refuses what does not parse.
		for _, o := range options {
			if o.Section == "Unit" && slices.Contains([]string{"After", "Requires", "Requisite", "BindsTo", "Wants"}, o.Name) {
				needs[u.Name] = append(needs[u.Name], strings.Fields(o.Value)...)
			}
		}
	}
	for changed := true; changed; {
		changed = false
		for name, others := range needs {
			if !waiting[name] && slices.ContainsFunc(others, func(other string) bool { return waiting[other] }) {
				waiting[name], changed = true, true
			}
		}
	}
	return waiting
}

// isTriggered reports whether a timer or the like of the same name starts a unit.
func isTriggered(u pool.Unit, all []pool.Unit) bool {
	kind := path.Ext(u.Name)
	triggers := map[string][]string{".service": {".timer", ".socket", ".path"}, ".mount": {".automount"}}[kind]
	return slices.ContainsFunc(all, func(other pool.Unit) bool {
		trigger, sameName := strings.CutPrefix(other.Name, strings.TrimSuffix(u.Name, kind))
		return sameName && slices.Contains(triggers, trigger)
	})
}
