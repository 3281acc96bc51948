// Command provider-nodepool runs the controllers that make NodePools real in AWS.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/alecthomas/kong"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	_ "golang.org/x/crypto/x509roots/fallback" // The image holds no CA file.
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/leaderelection"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/memlimit"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller"
	"github.com/crossplane-contrib/nodepool/internal/provider/lease"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/provider/workload"
	"github.com/crossplane-contrib/nodepool/internal/version"
)

const name = "provider-nodepool"

// gcPercent trades processor time, of which the provider uses little, for a lower peak.
const gcPercent = 30

type flags struct {
	Poll     time.Duration `default:"2m"  help:"How often to look at what is settled."`
	BusyPoll time.Duration `default:"10s" help:"How often to look at what is changing."`
	Settle   time.Duration `default:"30s" help:"How long AWS's reads may trail a write. Nothing is deleted on an earlier read."`

	MetricsAddress string `default:":8080" help:"Where to serve metrics. 0 serves none."`
	HealthAddress  string `default:":8081" help:"Where to serve /healthz and /readyz."`
	PprofAddress   string `help:"Where to serve Go's profiles, without authentication. The default serves none."`

	LeaderElection bool          `default:"true" help:"Let only one replica work. Two at once are not safe." negatable:""`
	Lease          time.Duration `default:"30s"  help:"How long a leader that has died keeps its place."`
	Namespace      string        `env:"POD_NAMESPACE" help:"The namespace of the lease. The default is the pod's."`

	Debug   bool             `help:"Log every reconcile." short:"d"`
	Version kong.VersionFlag `env:"-" help:"Print the version."`
}

func (f *flags) Validate() error {
	if f.BusyPoll <= 0 || f.Poll < f.BusyPoll || f.Poll > 30*time.Minute || f.Settle <= 0 || f.Settle > 30*time.Minute {
		return errors.New("--busy-poll, --poll and --settle must be above 0 and at most 30m, and --busy-poll no longer than --poll")
	}
	return nil
}

func (f *flags) Run() error {
	ctx := signals.SetupSignalHandler()
	memlimit.FollowContainer()
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	log := zap.New(zap.UseDevMode(f.Debug))
	ctrllog.SetLogger(log)
	klog.SetLogger(log)

	calls, rollouts := aws.NewMetrics(), reconcile.NewRollouts()
	var fence *lease.Fence
	toAWS := []aws.Option{aws.WithMetrics(calls)}
	var toClusters []workload.Option
	if f.LeaderElection {
		fence = lease.NewFence(f.renewDeadline())
		toAWS, toClusters = append(toAWS, aws.WithFence(fence.Check)), append(toClusters, workload.WithFence(fence.Check))
	}
	mgr, err := f.manager(fence)
	if err != nil {
		return err
	}
	standard := managed.NewMRMetricRecorder()
	metrics.Registry.MustRegister(calls, rollouts, standard, controller.Collector{Cache: mgr.GetCache()})
	err = controller.Setup(mgr, &reconcile.Options{
		Timing:   reconcile.Timing{Poll: f.Poll, BusyPoll: f.BusyPoll, Settle: f.Settle},
		Client:   mgr.GetClient(),
		Live:     mgr.GetAPIReader(),
		AWS:      aws.NewFactory(toAWS...),
		Workload: workload.NewFactory(toClusters...),
		Locks:    &reconcile.Locks{},
		Recorder: mgr.GetEventRecorderFor(name), //nolint:staticcheck // Crossplane grants a provider these events.
		Log:      logging.NewLogrLogger(log),
		Rollouts: rollouts,
		Metrics:  standard,
	})
	if err != nil {
		return err
	}
	log.Info("Starting", "version", version.String())
	return mgr.Start(ctx)
}

// renewDeadline is how long a leader works on without a renewal. The rest of the lease
// is for its last writes to arrive.
func (f *flags) renewDeadline() time.Duration { return f.Lease * 2 / 3 }

// manager returns a manager that writes only while the fence, if there is one, is open.
func (f *flags) manager(fence *lease.Fence) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), coordinationv1.AddToScheme(scheme), api.AddToScheme(scheme), mr.AddToScheme(scheme)); err != nil {
		return nil, fmt.Errorf("cannot register kinds: %w", err)
	}
	kube, err := config.GetConfig()
	if err != nil {
		return nil, fmt.Errorf("cannot find the API server: %w", err)
	}
	// The API server warns about the name of Crossplane's finalizer for every resource.
	kube.WarningHandlerWithContext = ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})
	unfenced, lock := rest.CopyConfig(kube), &lease.Lock{Fence: fence}
	if fence != nil {
		kube.Wrap(fence.Transport)
	}
	mgr, err := manager.New(kube, manager.Options{
		Scheme:                 scheme,
		Cache:                  cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Metrics:                metricsserver.Options{BindAddress: f.MetricsAddress},
		HealthProbeBindAddress: f.HealthAddress,
		PprofBindAddress:       f.PprofAddress,

		LeaderElection: f.LeaderElection, LeaderElectionID: name, LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 &f.Lease, RenewDeadline: new(f.renewDeadline()), RetryPeriod: new(f.Lease / 6),
	})
	if err != nil {
		return nil, fmt.Errorf("cannot create the manager: %w", err)
	}
	if fence != nil {
		// The lock records its events through the manager, so it is completed only now.
		lock.Interface, err = leaderelection.NewResourceLock(unfenced, mgr, leaderelection.Options{
			LeaderElection: true, LeaderElectionID: name, LeaderElectionNamespace: f.Namespace, RenewDeadline: f.renewDeadline(),
		})
		if err := errors.Join(err, mgr.Add(manager.RunnableFunc(fence.Wait))); err != nil {
			return nil, fmt.Errorf("cannot set up leader election: %w", err)
		}
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping))
}

func main() {
	ctx := kong.Parse(&flags{}, kong.Name(name), kong.Description("The NodePool provider."), kong.DefaultEnvars("NODEPOOL"), kong.Vars{"version": version.String()})
	ctx.FatalIfErrorf(ctx.Run())
}
