package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache/informertest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllertest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/provider/controller"
	"github.com/crossplane-contrib/nodepool/internal/provider/reconcile"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestAnUnreachableAccountDelaysNoOther(t *testing.T) {
	besideALostAccount(t, (*provider).addPool, func(t *testing.T, p *provider, i int) {
		t.Helper()
		if got := len(p.aws.Snapshot().Templates); got != i+1 {
			t.Fatalf("%d of %d sound pools have a launch template, with %d calls unanswered", got, i+1, p.unanswered.Load())
		}
	})
}

func TestAnUnreachableAccountDelaysNoOtherClass(t *testing.T) {
	besideALostAccount(t, (*provider).addClass, func(t *testing.T, p *provider, i int) {
		t.Helper()
		var class api.NodePoolClass
		must(t, p.kube.Get(t.Context(), client.ObjectKey{Name: nameOf("sound", i)}, &class))
		if class.Status.ObservedGeneration != class.Generation {
			t.Fatalf("%s has not been read, with %d calls unanswered", class.Name, p.unanswered.Load())
		}
	})
}

// besideALostAccount adds many objects in an account that never answers, and then
// a few in a sound one, each of which must be served at once.
//
// The provider runs with its real queues and workers, on a fake clock. That clock
// stands still while any work can be done, so what is served without a tick has
// waited for nothing.
func besideALostAccount(
	t *testing.T,
	add func(p *provider, t *testing.T, providerConfig, account string, i int),
	wantServed func(t *testing.T, p *provider, i int),
) {
	t.Helper()
	const lost = 200 // More than the workers of a kind.
	synctest.Test(t, func(t *testing.T) {
		p := startProvider(t)
		for i := range lost {
			add(p, t, "lost", "444455556666", i)
		}
		for i := range 4 {
			time.Sleep(700 * time.Millisecond)
			synctest.Wait()
			if p.unanswered.Load() == 0 {
				t.Fatal("no call to the lost account is under way")
			}
			add(p, t, "sound", awssim.DefaultAccount, i)
			synctest.Wait()
			wantServed(t, p, i)
		}
	})
}

// A provider is the provider's manager, on a fake API server.
type provider struct {
	kube       client.Client
	informers  map[schema.GroupVersionKind]toolscache.SharedIndexInformer
	aws        *awssim.Sim
	unanswered atomic.Int32
}

// Do stands for the network, in which one endpoint never answers.
func (p *provider) Do(r *http.Request) (*http.Response, error) {
	if r.URL.Host != "lost.invalid" {
		return p.aws.Do(r)
	}
	p.unanswered.Add(1)
	defer p.unanswered.Add(-1)
	<-r.Context().Done()
	return nil, r.Context().Err()
}

func startProvider(t *testing.T) *provider {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, errors.Join(corev1.AddToScheme(scheme), api.AddToScheme(scheme), mr.AddToScheme(scheme)))
	p := &provider{
		kube:      fake.NewClientBuilder().WithScheme(scheme).WithStatusSubresource(&mr.LaunchTemplate{}, &mr.NodeGroup{}, &api.NodePoolClass{}).Build(),
		informers: map[schema.GroupVersionKind]toolscache.SharedIndexInformer{},
		aws:       awssim.New(awssim.Options{}),
	}
	for kind := range scheme.AllKnownTypes() {
		p.informers[kind] = &informer{FakeInformer: controllertest.FakeInformer{Synced: true}}
	}
	must(t, p.kube.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "aws"}, Data: map[string][]byte{"file": []byte(awssim.Credentials)},
	}))
	for _, name := range []string{"lost", "sound"} {
		pc := &api.ClusterProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: name}}
		must(t, yaml.UnmarshalStrict(fmt.Appendf(nil, "{endpoint: 'http://%s.invalid', credentials: {secretRef: {namespace: default, name: aws, key: file}}}", name), &pc.Spec))
		must(t, p.kube.Create(t.Context(), pc))
	}

	mgr, err := manager.New(&rest.Config{}, manager.Options{
		Scheme: scheme, Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
		NewCache: func(*rest.Config, cache.Options) (cache.Cache, error) {
			return &informertest.FakeInformers{Scheme: scheme, InformersByGVK: p.informers}, nil
		},
		NewClient:      func(*rest.Config, client.Options) (client.Client, error) { return p.kube, nil },
		MapperProvider: func(*rest.Config, *http.Client) (meta.RESTMapper, error) { return p.kube.RESTMapper(), nil },
	})
	must(t, err)
	must(t, controller.Setup(mgr, &reconcile.Options{
		Timing: reconcile.Timing{Poll: 2 * time.Minute, BusyPoll: 10 * time.Second, Settle: 30 * time.Second},
		Client: p.kube, Live: p.kube, AWS: aws.NewFactory(aws.WithHTTPClient(p)), Locks: &reconcile.Locks{},
		Recorder: &record.FakeRecorder{}, Log: logging.NewNopLogger(), Rollouts: reconcile.NewRollouts(),
	}))
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() {
		must(t, <-stopped)
		time.Sleep(time.Hour) // Reconciles that were under way end by their timeouts.
	})
	time.Sleep(time.Second)
	synctest.Wait()
	return p
}

func nameOf(providerConfig string, i int) string { return fmt.Sprintf("%s-%d", providerConfig, i) }

func classOf(providerConfig, account string) *api.NodePoolClass {
	return pooltest.Class(fmt.Sprintf("spec: {providerConfigRef: {name: %s}, nodeRoleArn: 'arn:aws:iam::%s:role/node'}", providerConfig, account))
}

// addClass creates a class that has not been read yet.
func (p *provider) addClass(t *testing.T, providerConfig, account string, i int) {
	t.Helper()
	class := classOf(providerConfig, account)
	class.Name, class.Status = nameOf(providerConfig, i), api.NodePoolClassStatus{}
	p.add(t, class)
}

// addPool creates what the function composes for a new pool.
func (p *provider) addPool(t *testing.T, providerConfig, account string, i int) {
	t.Helper()
	in := compose.Request{Pool: pooltest.Pool(""), Class: classOf(providerConfig, account)}
	in.Pool.Name = nameOf(providerConfig, i)
	out, err := compose.Compose(in, userdata.Render)
	must(t, err)
	for _, r := range []client.Object{out.Resources.Template, out.Resources.Groups[0]} {
		r.SetNamespace(in.Pool.Namespace)
		p.add(t, r)
	}
}

func (p *provider) add(t *testing.T, o client.Object) {
	t.Helper()
	o.SetGeneration(1)
	must(t, p.kube.Create(t.Context(), o))
	kind, err := p.kube.GroupVersionKindFor(o)
	must(t, err)
	p.informers[kind].(*informer).Add(o)
}

// An informer can be joined by several controllers at once.
type informer struct {
	controllertest.FakeInformer

	mu sync.Mutex
}

func (i *informer) AddEventHandlerWithOptions(h toolscache.ResourceEventHandler, o toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.FakeInformer.AddEventHandlerWithOptions(h, o)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
