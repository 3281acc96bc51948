// Package aws is the provider's only way to AWS: shared clients, credentials,
// rate limits, error classes, and typed operations on top of them.
package aws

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

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/aws/smithy-go/middleware"
)

// An account that cannot be reached must not hold a worker for long.
const (
	connectTimeout  = 3 * time.Second
	responseTimeout = 10 * time.Second
	requestTimeout  = 30 * time.Second
)

const (
	// clientIdleTime is how long an unused Client is kept. It outlasts a poll.
	clientIdleTime = time.Hour
	// idleConnections for each host lets concurrent reconciles reuse theirs.
	idleConnections = 32
	appID           = "nodepool"
)

// A Client calls AWS in one region as one identity. It is safe for concurrent use.
type Client struct {
	ec2 *ec2.Client
	eks *eks.Client
	s3  *s3.Client
	asg *autoscaling.Client
	ssm *ssm.Client
	sts *sts.Client

	account accountCheck
	tokens  clusterTokens
	catalog catalog

	scalingGroups listings[*ScalingGroup]
	templates     listings[*Template]
	objects       listings[Stamp]
}

// Config says where a Client calls, and as whom.
type Config struct {
	Region string
	// Account is the account that is called, as CheckAccount confirms. Its Clients
	// share rate limits.
	Account string
	// Endpoint replaces the endpoint of every service, STS included. Buckets
	// are then addressed by path.
	Endpoint string
	// Credentials is a shared credentials file. Nil selects the SDK's default
	// chain, which covers IRSA and Pod Identity.
	Credentials []byte
	// AssumeRoles are assumed in order, each with the credentials of the last.
	AssumeRoles []Role
}

// clientKey identifies a Config without holding its secrets.
type clientKey [sha256.Size]byte

func (c Config) key() clientKey {
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %t %q %q",
		c.Region, c.Account, c.Endpoint, c.Credentials == nil, c.Credentials, c.AssumeRoles))
}

// A Factory hands out Clients that share connections, credentials and rate
// limits. It is safe for concurrent use.
type Factory struct {
	metrics    *Metrics
	limits     *limits
	backoff    func(attempt int) time.Duration
	fence      func() error
	customHTTP bool

	mu      sync.Mutex
	http    awssdk.HTTPClient
	clients map[clientKey]*cachedClient
}

type cachedClient struct {
	client *Client
	used   time.Time
}

// An Option configures a Factory.
type Option func(*Factory)

// WithHTTPClient sends every request through c, which brings its own timeouts.
func WithHTTPClient(c awssdk.HTTPClient) Option {
	return func(f *Factory) { f.http, f.customHTTP = c, true }
}

// WithMetrics counts every request in m.
func WithMetrics(m *Metrics) Option {
	return func(f *Factory) { f.metrics = m }
}

// WithoutRateLimits sends requests as fast as they come.
func WithoutRateLimits() Option {
	return func(f *Factory) { f.limits = nil }
}

// WithBackoff replaces the random delay before a retry, so that a simulation
// can be repeated exactly.
func WithBackoff(delay func(attempt int) time.Duration) Option {
	return func(f *Factory) { f.backoff = delay }
}

// NewFactory returns a Factory without Clients.
func NewFactory(opts ...Option) *Factory {
	f := &Factory{limits: newLimits(), clients: map[clientKey]*cachedClient{}}
	for _, opt := range opts {
		opt(f)
	}
	return f
}

// Client returns the Client for cfg, and builds it on first use. It makes no
// request: credentials are fetched by the first operation that needs them.
func (f *Factory) Client(ctx context.Context, cfg Config) (*Client, error) {
	key, now := cfg.key(), time.Now()

	f.mu.Lock()
	defer f.mu.Unlock()
	if cached, ok := f.clients[key]; ok {
		cached.used = now
		return cached.client, nil
	}

	// A rotated Secret looks just like a second Secret, so only disuse shows
	// that a Client has been replaced.
	maps.DeleteFunc(f.clients, func(_ clientKey, c *cachedClient) bool { return now.Sub(c.used) > clientIdleTime })

	sdk, err := f.load(ctx, cfg)
	if err != nil {
		return nil, err
	}
	client := &Client{
		ec2: ec2.NewFromConfig(sdk),
		eks: eks.NewFromConfig(sdk),
		s3:  s3.NewFromConfig(sdk, func(o *s3.Options) { o.UsePathStyle = cfg.Endpoint != "" }),
		asg: autoscaling.NewFromConfig(sdk),
		ssm: ssm.NewFromConfig(sdk),
		sts: sts.NewFromConfig(sdk),

		account: accountCheck{want: cfg.Account},
	}
	f.clients[key] = &cachedClient{client: client, used: now}
	return client, nil
}

// load returns the SDK's configuration for cfg. The caller holds f.mu.
func (f *Factory) load(ctx context.Context, cfg Config) (awssdk.Config, error) {
	if cfg.Region == "" {
		return awssdk.Config{}, errors.New("cannot configure AWS: no region is given")
	}
	static, err := staticCredentials(cfg.Credentials)
	if err != nil {
		return awssdk.Config{}, err
	}
	// Given both keys and a way to send, there is nothing to learn from the environment.
	sdk := awssdk.Config{Region: cfg.Region, Credentials: static, Retryer: f.retryer, HTTPClient: f.http}
	if static == nil || !f.customHTTP {
		if sdk, err = f.fromEnvironment(ctx, cfg, static); err != nil {
			return awssdk.Config{}, fmt.Errorf("cannot configure AWS: %w", err)
		}
	}
	if cfg.Endpoint != "" {
		sdk.BaseEndpoint = &cfg.Endpoint
	}
	sdk.AppID, sdk.Logger = appID, logging.Nop{}
	sdk.APIOptions = append(sdk.APIOptions, f.addFence, func(stack *middleware.Stack) error {
		return stack.Finalize.Insert(f.eachAttempt(cfg.Account, cfg.Region), "Retry", middleware.After)
	})
	sdk.Credentials = assumeRoles(sdk, cfg.AssumeRoles)
	return sdk, nil
}

// fromEnvironment honours the SDK's settings, such as AWS_CA_BUNDLE. Without
// static credentials it uses the default chain.
func (f *Factory) fromEnvironment(ctx context.Context, cfg Config, static awssdk.CredentialsProvider) (awssdk.Config, error) {
	transport := f.http
	if !f.customHTTP {
		transport = newHTTPClient()
	}
	sdk, err := config.LoadDefaultConfig(ctx,
		config.WithRegion(cfg.Region),
		config.WithBaseEndpoint(cfg.Endpoint),
		config.WithHTTPClient(transport),
		config.WithRetryer(f.retryer),
		config.WithCredentialsProvider(static),
		config.WithWebIdentityRoleCredentialOptions(nameSession),
	)
	// Each service would copy a buildable client, and with it the connection pool.
	if buildable, ok := sdk.HTTPClient.(*awshttp.BuildableClient); ok && f.http == nil {
		f.http = buildable.Freeze()
	}
	sdk.HTTPClient = f.http
	return sdk, err
}

// eachAttempt holds a request until the rate limit allows it, and counts its result.
func (f *Factory) eachAttempt(account, region string) middleware.FinalizeMiddleware {
	type (
		input  = middleware.FinalizeInput
		output = middleware.FinalizeOutput
	)
	return middleware.FinalizeMiddlewareFunc("NodePoolAttempt",
		func(ctx context.Context, in input, next middleware.FinalizeHandler) (output, middleware.Metadata, error) {
			service, operation := middleware.GetServiceID(ctx), middleware.GetOperationName(ctx)
			if err := f.limits.wait(ctx, familyOf(account, region, service, operation)); err != nil {
				return output{}, middleware.Metadata{}, err
			}
			out, metadata, err := next.HandleFinalize(ctx, in)
			if !errors.Is(err, errFenced) {
				f.metrics.count(service, operation, err)
			}
			return out, metadata, err
		})
}

func newHTTPClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().
		WithTimeout(requestTimeout).
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = connectTimeout }).
		WithTransportOptions(func(t *http.Transport) {
			t.TLSHandshakeTimeout = connectTimeout
			t.ResponseHeaderTimeout = responseTimeout
			t.MaxIdleConnsPerHost = idleConnections
		})
}
