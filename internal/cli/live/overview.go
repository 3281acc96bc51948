package live

import (
	"fmt"
	"slices"
	"strings"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/fleet"
)

// An Overview is a fleet at a glance.
type Overview struct {
	Pools  []Row          `json:"pools"`
	Totals api.PoolCounts `json:"totals"`
	Nodes  int32          `json:"nodes"`
}

// A Row is one pool of an Overview.
type Row struct {
	Namespace     string   `json:"namespace"`
	Name          string   `json:"name"`
	Class         string   `json:"class"`
	InstanceTypes []string `json:"instanceTypes"`
	Size          api.Size `json:"size"`
	Nodes         int32    `json:"nodes"`

	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	Release           string `json:"release,omitempty"`
	// Lag says how much older that is than Latest, if it is.
	Lag string `json:"lag,omitempty"`
	// Behind says why it still runs a release that the class blocks, or requires a newer one than.
	Behind string `json:"behind,omitempty"`
	// State is the reason of the condition that says the most.
	State string `json:"state"`
}

// Survey returns a row for each pool that exists, sorted.
func Survey(s *Snapshot) Overview {
	behind, specs := map[string]string{}, map[string]*api.NodePoolSpec{}
	for i := range s.Classes {
		for _, p := range fleet.Pools(&s.Classes[i], s.Groups) {
			behind[p.String()] = p.Behind
		}
	}
	for i := range s.Pools {
		specs[s.Pools[i].Namespace+"/"+s.Pools[i].Name] = &s.Pools[i].Spec
	}
	o := Overview{Pools: []Row{}}
	for _, p := range Summarise(s) {
		name := p.Namespace + "/" + p.Name
		if specs[name] == nil {
			continue
		}
		row := Row{
			Namespace: p.Namespace, Name: p.Name, Class: p.Class, InstanceTypes: specs[name].InstanceTypes, Size: specs[name].Size,
			KubernetesVersion: p.KubernetesVersion, Release: p.Release, Lag: lag(p.Release, p.LatestRelease), Behind: behind[name], State: string(p.Headline().Reason),
		}
		if p.Nodes != nil {
			row.Nodes = p.Nodes.Total
		}
		o.Pools, o.Nodes = append(o.Pools, row), o.Nodes+row.Nodes
		o.count(p, row)
	}
	return o
}

func (o *Overview) count(p *Summary, row Row) {
	t := &o.Totals
	switch c := p.Headline(); {
	case c.Type == api.TypeValid:
		t.Invalid++
	case c.Type != api.TypeProgressing:
		t.Failed++
	case slices.Contains(api.WaitingReasons(), c.Reason):
		t.Waiting++
	case c.Reason == api.ReasonSettled:
		t.Settled++
	default:
		t.Changing++
	}
	if t.Total++; row.Behind != "" {
		t.Behind++
	}
}

// lag counts days where releases end in their date, as Amazon Linux's do.
func lag(release, latest string) string {
	if release == "" || latest == "" || release == latest || ami.Compare(release, latest) > 0 {
		return ""
	}
	date := func(r string) (time.Time, error) { return time.Parse("20060102", r[strings.LastIndex(r, "-")+1:]) }
	from, err := date(release)
	to, toErr := date(latest)
	if err != nil || toErr != nil || !to.After(from) { // The latest may be for a newer Kubernetes version.
		return "older"
	}
	return fmt.Sprintf("%.0fd", to.Sub(from).Hours()/24)
}
