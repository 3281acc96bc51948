// Package workload is the provider's only way into the cluster that a pool's nodes join.
package workload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

const (
	// A cluster that cannot be reached must not hold a worker for long.
	connectTimeout = 3 * time.Second
	requestTimeout = 15 * time.Second
	// idleTime is how long an unused Cluster is kept. It outlasts a poll.
	idleTime = time.Hour
	// requestsAtOnce is for each pool that drains.
	requestsAtOnce = 8
)

// Access says where a cluster is, and how to sign in.
type Access struct {
	// Kubeconfig, if set, says all of that.
	Kubeconfig []byte

	Endpoint string
	// CA is PEM.
	CA []byte
	// Identity tells one caller of Token from another.
	Identity string
	// Token returns a bearer token that is good for a minute.
	Token func(context.Context) (string, error)
}

// A Factory keeps one Cluster for each Access. It is safe for concurrent use.
type Factory struct {
	transport http.RoundTripper
	fence     func() error
	atOnce    int

	mu       sync.Mutex
	clusters map[[sha256.Size]byte]*Cluster
}

// An Option configures a Factory.
type Option func(*Factory)

// WithTransport sends every request through t, which brings its own TLS.
func WithTransport(t http.RoundTripper) Option { return func(f *Factory) { f.transport = t } }

// WithFence asks check before each request that writes. An error ends the request.
func WithFence(check func() error) Option { return func(f *Factory) { f.fence = check } }

// OneAtATime sends no two requests at once, so that a simulation can be repeated exactly.
func OneAtATime() Option { return func(f *Factory) { f.atOnce = 1 } }

// NewFactory returns a Factory without Clusters.
func NewFactory(opts ...Option) *Factory {
	f := &Factory{atOnce: requestsAtOnce, clusters: map[[sha256.Size]byte]*Cluster{}}
	for _, opt := range opts {
		opt(f)
	}
	return f
}

// Cluster returns the Cluster for an Access, and builds it on first use. It makes no request.
func (f *Factory) Cluster(a Access) (*Cluster, error) {
	key, now := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", a.Kubeconfig, a.Endpoint, a.CA, a.Identity)), time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	c := f.clusters[key]
	if c == nil {
		maps.DeleteFunc(f.clusters, func(_ [sha256.Size]byte, c *Cluster) bool { return now.Sub(c.used) > idleTime })
		c = &Cluster{atOnce: f.atOnce, listing: make(chan struct{}, 1)}
		if err := f.connect(c, a); err != nil {
			return nil, err
		}
		f.clusters[key] = c
	}
	c.used = now
	c.token.Store(&a.Token) // The last caller's credentials are the newest.
	return c, nil
}

func (f *Factory) connect(c *Cluster, a Access) (err error) {
	config := &rest.Config{Host: a.Endpoint, TLSClientConfig: rest.TLSClientConfig{CAData: a.CA}}
	if a.Kubeconfig != nil {
		if config, err = fromKubeconfig(a.Kubeconfig); err != nil {
			return err
		}
	}
	// The API server's own fairness paces us, and batches bound what we send.
	config.QPS, config.Timeout, config.UserAgent, config.WarningHandler = -1, requestTimeout, "provider-nodepool", rest.NoWarnings{}
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	if f.transport != nil {
		config.Transport, config.TLSClientConfig = f.transport, rest.TLSClientConfig{}
	} else {
		config.Dial = (&net.Dialer{Timeout: connectTimeout}).DialContext
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport{next: next, cluster: c, fence: f.fence}
	})
	if c.kube, err = kubernetes.NewForConfig(config); err != nil {
		return fmt.Errorf("cannot make a client for the cluster: %w", err)
	}
	return nil
}

// fromKubeconfig refuses a kubeconfig that would have the provider run a program, or
// send one of its own files, such as its token, to the server that it names.
func fromKubeconfig(text []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(text)
	if err != nil {
		return nil, errors.New("it is no kubeconfig") // The parser's error may quote a credential.
	}
	if len(file.Contexts) == 1 && file.CurrentContext == "" {
		for name := range file.Contexts {
			file.CurrentContext = name
		}
	}
	if clientcmdapi.MinifyConfig(file) != nil {
		return nil, errors.New("the kubeconfig's current-context does not lead to a cluster and a user: set it")
	}
	for _, user := range file.AuthInfos {
		if user.Exec != nil || user.AuthProvider != nil {
			return nil, errors.New("the kubeconfig runs a program to sign in, which the provider does not: give it a token or a certificate, or use source EKS")
		}
		if user.TokenFile+user.ClientCertificate+user.ClientKey != "" {
			return nil, errNamesFile
		}
	}
	for _, cluster := range file.Clusters {
		if cluster.CertificateAuthority != "" {
			return nil, errNamesFile
		}
	}
	return clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
}

var errNamesFile = errors.New("the kubeconfig names a file: put its content in, as kubectl config view --flatten does")

// transport signs each request in, and fences those that write.
type transport struct {
	next    http.RoundTripper
	cluster *Cluster
	fence   func() error
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	signed, err := t.prepare(r)
	if err != nil {
		if r.Body != nil {
			_ = r.Body.Close() // A RoundTripper must, and the first error says more.
		}
		return nil, err
	}
	return t.next.RoundTrip(signed)
}

func (t transport) prepare(r *http.Request) (*http.Request, error) {
	if sign := *t.cluster.token.Load(); sign != nil {
		token, err := sign(r.Context())
		if err != nil {
			return nil, err
		}
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+token)
	}
	if t.fence != nil && r.Method != http.MethodGet {
		return r, t.fence()
	}
	return r, nil
}

// WrappedRoundTripper lets client-go reach the connections below.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
