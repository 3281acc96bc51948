// Package stage joins a local control plane, with this checkout's packages
// installed, to a simulated AWS. The demo and the end-to-end tests share it.
package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadcluster"
)

// Patience bounds every wait. It outlasts a busy machine, and the longest that
// Crossplane's circuit breaker can keep an edit from a pool.
const Patience = 4 * time.Minute

// Poll is how often the provider looks at what is settled.
const Poll = 5 * time.Second

// Settle is how long the provider waits before it deletes on what it has read.
const Settle = time.Second

// AWS is sped up to take seconds, and the provider's timing with it.
var (
	durations = awssim.Durations{
		Create: time.Second, NodeRoll: 500 * time.Millisecond, ConfigUpdate: 300 * time.Millisecond, Delete: 500 * time.Millisecond,
		Boot: 200 * time.Millisecond, Shutdown: 200 * time.Millisecond, Lag: 200 * time.Millisecond,
	}
	providerEnv = []string{
		"NODEPOOL_POLL=" + Poll.String(), "NODEPOOL_BUSY_POLL=500ms", "NODEPOOL_SETTLE=" + Settle.String(), "NODEPOOL_LEASE=9s", "NODEPOOL_DEBUG=true",
	}
)

// A Stage is a control plane whose default provider config leads to AWS.
type Stage struct {
	*controlplane.Plane

	// AWS has lagging reads, a versioned bucket, the images of examples/class.yaml,
	// and instances that launch at any moment.
	AWS *awssim.Sim

	// Cluster is nil until StartCluster.
	Cluster *workloadcluster.Cluster

	// Examples is the examples/ folder of the source that Start installed.
	Examples string

	server *httptest.Server
}

// Options tune a Stage. The zero value installs this checkout.
type Options struct {
	// Earlier, if set, is a folder with the source of an earlier release, to install instead.
	Earlier string
	// Bare only publishes the packages, for a GitOps tool or a guide to install. The provider's default
	// credentials and endpoint then lead to AWS.
	Bare bool
	// ProviderProgram, if set, runs in place of the program in the provider's image.
	ProviderProgram string
	// Progress, if set, is told of each slow step.
	Progress func(step string)
}

// Start returns a Stage that is ready for a class. Call controlplane.Isolate or
// controlplane.Main first.
func Start(ctx context.Context, o Options) (*Stage, error) {
	root, err := tool.Root()
	if err != nil {
		return nil, err
	}
	s := &Stage{AWS: newAWS(), Examples: filepath.Join(cmp.Or(o.Earlier, root), "examples")}
	s.server = httptest.NewServer(s.AWS)
	env := providerEnv
	if o.Bare {
		// These are the keys of awssim.Credentials, which a workload cluster knows too.
		env = append(slices.Clip(env), "AWS_ENDPOINT_URL="+s.Endpoint(), "AWS_ACCESS_KEY_ID=SIMULATED", "AWS_SECRET_ACCESS_KEY=simulated")
	}
	s.Plane, err = controlplane.Start(ctx, controlplane.Options{
		ProviderEnv: env, FunctionEnv: []string{"NODEPOOL_DEBUG=true"}, ProviderProgram: o.ProviderProgram, Progress: o.Progress,
	})
	switch {
	case err != nil:
		s.server.Close()
		return nil, err
	case o.Bare:
		err = s.Publish(ctx, controlplane.Version)
	case o.Earlier != "":
		err = s.InstallEarlier(ctx, o.Earlier)
	default:
		err = s.Install(ctx, controlplane.Version)
	}
	if err == nil && !o.Bare {
		err = s.Connect(ctx)
	}
	if err != nil {
		defer s.Stop()
		return nil, fmt.Errorf("%w\n%s", err, s.Tails())
	}
	return s, nil
}

func newAWS() *awssim.Sim {
	sim := awssim.New(awssim.Options{Durations: durations, LaunchChance: 0.05, Quotas: awssim.Quotas{GroupsPerCluster: 100}})
	sim.AddBucket(awssim.Bucket{Name: awssim.DefaultBucket, Versioning: s3types.BucketVersioningStatusEnabled})
	for _, image := range []awssim.Image{
		{ID: "ami-0123456789abcdef2", Name: "al2"},
		{ID: "ami-0123456789abcdef3", Name: "ubuntu", RootDeviceName: "/dev/sda1"},
		{ID: "ami-0123456789abcdef4", Name: "bottlerocket"},
		{ID: "ami-0123456789abcdef5", Name: "windows", RootDeviceName: "/dev/sda1"},
		{ID: "ami-0123456789abcdef6", Name: "appliance"},
	} {
		sim.AddImage(image)
	}
	return sim
}

// Stop ends the control plane, the workload cluster and AWS.
func (s *Stage) Stop() {
	s.Plane.Stop()
	if s.Cluster != nil {
		s.Cluster.Stop()
	}
	s.server.Close()
}

// Rebuild loses the control plane, and starts one that has only the packages and
// the default provider config. AWS and the workload cluster stay as they are.
func (s *Stage) Rebuild(ctx context.Context) error {
	if err := s.Plane.Rebuild(ctx); err != nil {
		return err
	}
	return s.Connect(ctx)
}

// Endpoint returns AWS's URL.
func (s *Stage) Endpoint() string { return s.server.URL }

// Connect applies the default provider config.
func (s *Stage) Connect(ctx context.Context) error {
	return s.Apply(ctx, awssim.ProviderConfig(s.Endpoint()))
}

// AddNamespace creates a namespace, unless it exists.
func (s *Stage) AddNamespace(ctx context.Context, name string) error {
	return s.Apply(ctx, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %q}}", name))
}

// ApplyExample applies a file of examples/.
func (s *Stage) ApplyExample(ctx context.Context, name string) error {
	documents, err := os.ReadFile(filepath.Join(s.Examples, name))
	if err != nil {
		return err
	}
	return s.Apply(ctx, string(documents))
}

// Await calls check until it returns nil, for at most Patience.
func (s *Stage) Await(ctx context.Context, check func(context.Context) error) error {
	return s.Eventually(ctx, Patience, check)
}

// AwaitClass returns a class once the provider has found all that its spec names.
func (s *Stage) AwaitClass(ctx context.Context, name string) (class *api.NodePoolClass, err error) {
	err = s.Await(ctx, func(ctx context.Context) error {
		class = &api.NodePoolClass{}
		if err := s.Client.Get(ctx, client.ObjectKey{Name: name}, class); err != nil {
			return err
		}
		if class.Status.ObservedGeneration != class.Generation || class.Status.GetCondition(xpv2.TypeReady).Status != corev1.ConditionTrue {
			return fmt.Errorf("class %s is not ready: %s", name, summary(class.Status.Conditions))
		}
		return nil
	})
	return class, err
}

// Violations is an error if a node booted without its user data, or if a call
// changed what was not the provider's.
func (s *Stage) Violations() error {
	var errs error
	for _, v := range s.AWS.Violations() {
		errs = errors.Join(errs, errors.New(v.String()))
	}
	return errs
}

// Leftovers is an error while AWS holds anything that the provider created.
func (s *Stage) Leftovers() error {
	if left := s.AWS.Leftovers(); len(left) > 0 {
		return fmt.Errorf("AWS still holds:\n  %s", strings.Join(left, "\n  "))
	}
	return nil
}
