// Package reconcile is what the provider's controllers share: the way to AWS, a lock
// and a short memory for each pool, and the frame around crossplane-runtime's
// reconciler.
package reconcile

import (
	"context"
	"fmt"
	"hash/fnv"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/workload"
)

// InUseFinalizer keeps a class, or a provider config, while anything needs it.
const InUseFinalizer = "nodepool.crossplane.io/in-use"

// Timing says how often AWS is read, and how far its reads are trusted.
type Timing struct {
	// Poll is the time between two looks at something that is settled.
	Poll time.Duration
	// BusyPoll is the same for something that is changing.
	BusyPoll time.Duration
	// Settle is how long a read may trail a write. Nothing is deleted, or taken
	// for gone, on a read made sooner after the pool's last write.
	Settle time.Duration
}

// Options are what every controller works with.
type Options struct {
	Timing

	// Client reads from the cache, which holds no Secrets.
	Client client.Client
	// Live reads from the API server, for decisions that a stale read could spoil.
	Live     client.Reader
	AWS      *aws.Factory
	Workload *workload.Factory
	Locks    *Locks
	Recorder record.EventRecorder
	Log      logging.Logger
	Rollouts *prometheus.CounterVec
	// Manager is what crossplane-runtime takes the scheme from.
	Manager manager.Manager
	// Metrics, if set, records crossplane-runtime's standard metrics.
	Metrics managed.MetricRecorder

	secrets secrets
}

// NewRollouts returns the counter of rolls and replacements.
func NewRollouts() *prometheus.CounterVec {
	rollouts := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "nodepool_rollouts_total", Help: "Rolls and replacements that have ended, by outcome.",
	}, []string{"outcome"})
	rollouts.WithLabelValues(OutcomeSucceeded)
	rollouts.WithLabelValues(OutcomeFailed)
	return rollouts
}

// The outcomes of a rollout.
const (
	OutcomeSucceeded = "succeeded"
	OutcomeFailed    = "failed"
)

// Connect returns a client for a pool, with the credentials of a ClusterProviderConfig.
func (o *Options) Connect(ctx context.Context, providerConfig string, identity naming.Identity) (*aws.Client, error) {
	pc := &api.ClusterProviderConfig{}
	if err := o.Client.Get(ctx, client.ObjectKey{Name: providerConfig}, pc); err != nil {
		return nil, fmt.Errorf("cannot get ClusterProviderConfig %q: %w", providerConfig, err)
	}
	config := aws.Config{Region: identity.Region, Account: identity.Account, Endpoint: pc.Spec.Endpoint}
	for _, role := range pc.Spec.AssumeRoleChain {
		config.AssumeRoles = append(config.AssumeRoles, aws.Role{ARN: role.RoleARN, ExternalID: role.ExternalID})
	}
	if ref := pc.Spec.Credentials.SecretRef; ref != nil {
		secret, err := o.secrets.get(ctx, o.Live, ref.SecretReference)
		if err != nil {
			return nil, fmt.Errorf("cannot get the credentials of ClusterProviderConfig %q: %w", providerConfig, err)
		}
		// Falling back to the provider's own identity could act in the wrong account.
		if config.Credentials = secret.Data[ref.Key]; len(config.Credentials) == 0 {
			return nil, fmt.Errorf("spec.credentials.secretRef of ClusterProviderConfig %q: Secret %s/%s has nothing under key %q", providerConfig, ref.Namespace, ref.Name, ref.Key)
		}
	}
	conn, err := o.AWS.Client(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := conn.CheckAccount(ctx, identity.Cluster); err != nil {
		return nil, fmt.Errorf("cannot use ClusterProviderConfig %q: %w", providerConfig, err)
	}
	return conn, nil
}

// Jitter returns a time up to a fifth longer, so that polls spread out. It draws
// on the clock and a name, so that a simulation can be repeated.
func Jitter(d time.Duration, name string) time.Duration {
	h := fnv.New32a()
	_, _ = fmt.Fprint(h, time.Now().UnixNano(), name)
	return d + d/5*time.Duration(h.Sum32()%1000)/1000
}

// Trouble is a run of failed tries.
type Trouble struct {
	since time.Time
	tries int
}

// Again records one more failure, and returns how long to wait. The failure is
// worth a report unless it is throttling, or a passing fault that has not lasted.
func (t *Trouble) Again(timing Timing, err error, passing bool) (wait time.Duration, report bool) {
	if t.tries == 0 {
		t.since = time.Now()
	}
	wait = min(Soon<<min(t.tries, 10), timing.Poll/2)
	t.tries++
	return wait, !aws.IsThrottled(err) && (!passing || time.Since(t.since) > 4*timing.Settle)
}

// Soon is the wait for something that takes AWS or Kubernetes a moment.
const Soon = 250 * time.Millisecond
