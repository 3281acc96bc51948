package aws

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/time/rate"
)

// Nine tenths of what EC2 allows for one action. EKS and Auto Scaling publish
// no rates, so they get the same.
const (
	readRate, readBurst   = 18, 90
	writeRate, writeBurst = 4.5, 45
)

// Retries ride out a blip. Anything longer is left to the controller's queue,
// where waiting holds no worker.
const (
	maxAttempts = 4
	maxBackoff  = 3 * time.Second
)

var errRateLimited = errors.New("too many calls are waiting for this account's rate limit")

// A family is a set of calls that draw on one allowance.
type family struct {
	account, region, service string
	// action is empty where a service's reads, or its writes, count together.
	action string
	read   bool
}

func familyOf(account, region, service, operation string) family {
	f := family{account: account, region: region, service: service, read: isRead(operation)}
	// EC2 counts by action. EKS's writes stay together, because the services that
	// it calls for them are what throttles them.
	if service == ec2.ServiceID || (service == eks.ServiceID && f.read) {
		f.action = operation
	}
	return f
}

func isRead(operation string) bool {
	return slices.ContainsFunc([]string{"Describe", "List", "Get", "Head"}, func(verb string) bool { return strings.HasPrefix(operation, verb) })
}

// limits holds a token bucket for each family. A nil *limits allows everything.
type limits struct {
	mu      sync.Mutex
	buckets map[family]*rate.Limiter
}

func newLimits() *limits {
	return &limits{buckets: map[family]*rate.Limiter{}}
}

// wait blocks until a call may go. It fails at once if that would be past the deadline.
func (l *limits) wait(ctx context.Context, f family) error {
	// S3 takes thousands of calls a second for each prefix.
	if l == nil || f.service == s3.ServiceID {
		return nil
	}
	if l.bucket(f).Wait(ctx) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return &awssdk.RequestCanceledError{Err: err}
	}
	return errRateLimited
}

func (l *limits) bucket(f family) *rate.Limiter {
	l.mu.Lock()
	defer l.mu.Unlock()
	bucket, ok := l.buckets[f]
	if !ok {
		bucket = rate.NewLimiter(writeRate, writeBurst)
		if f.read {
			bucket = rate.NewLimiter(readRate, readBurst)
		}
		l.buckets[f] = bucket
	}
	return bucket
}

func (f *Factory) retryer() awssdk.Retryer {
	return retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = maxAttempts
		o.MaxBackoff = maxBackoff
		// An empty retry quota would replace AWS's error with the SDK's own.
		o.RateLimiter = ratelimit.None
		o.Retryables = append([]retry.IsErrorRetryable{retry.IsErrorRetryableFunc(retryable)}, o.Retryables...)
		o.Throttles = append(o.Throttles, retry.IsErrorThrottleFunc(func(err error) awssdk.Ternary {
			return awssdk.BoolTernary(IsThrottled(err))
		}))
		if f.backoff != nil {
			o.Backoff = retry.BackoffDelayerFunc(func(attempt int, _ error) (time.Duration, error) {
				return f.backoff(attempt), nil
			})
		}
	})
}

// retryable overrules the SDK where it would wait too long or give up too soon.
func retryable(err error) awssdk.Ternary {
	switch {
	case errors.Is(err, errFenced):
		return awssdk.FalseTernary
	case isTimeout(err), errors.Is(err, errRateLimited), fromCredentials(err):
		// The first two have used their time, and the last has had its own retries.
		return awssdk.FalseTernary
	case IsThrottled(err), Code(err) == "ConditionalRequestConflict":
		return awssdk.TrueTernary
	default:
		return awssdk.UnknownTernary
	}
}
