package workloadsim

import (
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// ScaleDownDisabled is the annotation that keeps the autoscaler from removing a Node.
const ScaleDownDisabled = "cluster-autoscaler.kubernetes.io/scale-down-disabled"

// These are cluster-autoscaler's defaults.
const (
	scanInterval  = 10 * time.Second
	unneededTime  = 10 * time.Minute
	provisionTime = 15 * time.Minute
)

type autoscaler struct {
	on bool
	// scanAt is when it looks at the pending pods, or zero if nothing has happened since it did.
	scanAt time.Time
	grewAt time.Time
}

// SetAutoscaler starts or stops a model of cluster-autoscaler. For pending pods it
// grows the oldest group that they fit, which in a replacement is the worst choice.
// It removes a Node that has been empty for 10 minutes, cordoned or not.
func (c *Cluster) SetAutoscaler(on bool) { c.edit(func() { c.autoscaler = autoscaler{on: on} }) }

// LastScaleUp returns when the autoscaler last grew a group, or zero.
func (c *Cluster) LastScaleUp() time.Time { return c.autoscaler.grewAt }

func (c *Cluster) autoscale() {
	a := &c.autoscaler
	if !a.on {
		return
	}
	c.scaleDown()
	if len(c.pending()) == 0 {
		a.scanAt = time.Time{}
		return
	}
	if a.scanAt.IsZero() {
		a.scanAt = c.now.Add(scanInterval)
	}
	if c.reached(a.scanAt) {
		a.scanAt = time.Time{}
		c.scaleUp()
	}
}

func (c *Cluster) scaleDown() {
	for _, n := range c.nodes {
		// EKS protects the nodes of a group that it rolls.
		if !n.registered || n.machine.Busy || len(c.podsOn(n)) > 0 || n.annotations[ScaleDownDisabled] == "true" {
			n.emptySince = time.Time{}
			continue
		}
		if n.emptySince.IsZero() {
			n.emptySince = c.now
		}
		if size := n.machine.Size; size.Desired > size.Min && c.reached(n.emptySince.Add(unneededTime)) {
			// AWS refuses once others have taken the group to its minimum.
			_, _ = c.aws.Console(&autoscaling.TerminateInstanceInAutoScalingGroupInput{InstanceId: &n.machine.ID, ShouldDecrementDesiredCapacity: new(true)})
		}
	}
}

func (c *Cluster) scaleUp() {
	pending := c.pending()
	for _, n := range c.nodes {
		if upcoming := !n.dead() && (!n.ready || !n.initialized) && !c.reached(n.startedAt.Add(provisionTime)); upcoming {
			pending = c.beyondOneNode(pending, n.machine.Labels, n.machine.Taints)
		}
	}
	for _, g := range c.aws.Snapshot().Groups {
		if g.Cluster != c.name || g.Foreign || !scalable(g) {
			continue
		}
		desired := g.Size.Desired
		for ; desired < g.Size.Max; desired++ {
			left := c.beyondOneNode(pending, g.Labels, g.Taints)
			if len(left) == len(pending) {
				break
			}
			pending = left
		}
		if desired > g.Size.Desired {
			c.autoscaler.grewAt = c.now
			_ = c.aws.Scale(g.Cluster, g.Name, desired) // A group that serves has its Auto Scaling group.
		}
	}
}

func scalable(g awssim.Group) bool {
	return g.Status == ekstypes.NodegroupStatusActive || g.Status == ekstypes.NodegroupStatusUpdating || g.Status == ekstypes.NodegroupStatusDegraded
}

// beyondOneNode returns the pods that one more node of a group would leave pending.
func (c *Cluster) beyondOneNode(pending []*pod, labels map[string]string, taints []ekstypes.Taint) []*pod {
	room := c.PodsPerNode
	return slices.DeleteFunc(slices.Clone(pending), func(p *pod) bool {
		if room == 0 || !p.of.fits(labels, groupTaints(taints)) {
			return false
		}
		room--
		return true
	})
}
