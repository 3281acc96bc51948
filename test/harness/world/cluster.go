package world

import (
	"net/http"
	"time"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

// AttachCluster gives the default EKS cluster Nodes and pods, if it has none yet, and
// returns it. Until then the provider cannot reach it, and EKS's rolls drain nothing.
func (w *World) AttachCluster() *workloadsim.Cluster {
	if w.Cluster == nil {
		w.Cluster = workloadsim.New(w.AWS, awssim.DefaultCluster)
	}
	return w.Cluster
}

// stepCluster brings the workload cluster up to the present, and returns when it next changes, or zero.
func (w *World) stepCluster() time.Time {
	if w.Cluster == nil {
		return time.Time{}
	}
	return w.Cluster.Step()
}

// CancelRequest is asked for when a paused leader's request times out. There is no connection to close.
func (*provider) CancelRequest(*http.Request) {}

// RoundTrip takes the provider's request to the workload cluster, through the same chaos as a call to AWS.
func (p *provider) RoundTrip(r *http.Request) (*http.Response, error) {
	w, write := p.world, workloadsim.IsWrite(r)
	if err := p.beforeCall(write); err != nil {
		return nil, err
	}
	if w.Cluster == nil {
		return nil, workloadsim.ErrRefused
	}
	response, err := w.Cluster.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	if w.caller = p.plane; write {
		p.wrote()
		if w.AfterClusterWrite != nil {
			w.AfterClusterWrite(r, response.StatusCode)
		}
	}
	if err := p.afterCall(); err != nil {
		return nil, err
	}
	return response, nil
}
