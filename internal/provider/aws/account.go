package aws

import (
	"context"
	"fmt"
	"sync"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"golang.org/x/sync/singleflight"
)

// wrongAccountTime is how long a wrong account is remembered. A Pod Identity
// association can be corrected without any change to the Client's Config.
const wrongAccountTime = 5 * time.Minute

// A WrongAccountError says that credentials are those of another account than the class's.
type WrongAccountError struct {
	Want, Got string
}

func (e *WrongAccountError) Error() string {
	return fmt.Sprintf("the credentials are for account %s, but the class's spec.nodeRoleArn is in account %s: "+
		"correct the role, or the provider config's spec.credentials or spec.assumeRoleChain", e.Got, e.Want)
}

// accountCheck remembers whose credentials a Client has.
type accountCheck struct {
	want   string
	asking singleflight.Group

	mu   sync.Mutex
	got  string
	seen time.Time
}

// CheckAccount returns nil if the Client calls the account that its Config names. In
// any other, everything would read as deleted. Once it has passed it makes no request.
func (c *Client) CheckAccount(ctx context.Context, cluster string) error {
	a := &c.account
	if known, err := a.verdict(); known {
		return err
	}
	_, err, _ := a.asking.Do(cluster, func() (any, error) {
		got, err := c.callerAccount(ctx, cluster)
		if err != nil {
			return nil, fmt.Errorf("cannot tell which account the credentials are for: %w", err)
		}
		a.mu.Lock()
		defer a.mu.Unlock()
		a.got, a.seen = got, time.Now()
		return got, nil
	})
	if err == nil {
		_, err = a.verdict()
	}
	return err
}

func (a *accountCheck) verdict() (known bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.got != "" && a.got == a.want {
		return true, nil
	}
	return time.Since(a.seen) < wrongAccountTime, &WrongAccountError{Want: a.want, Got: a.got}
}

// callerAccount asks STS last, since a private cluster may have no way to it. It
// needs no permission there.
func (c *Client) callerAccount(ctx context.Context, cluster string) (string, error) {
	found, clusterErr := c.Cluster(ctx, cluster)
	if parsed, err := arn.Parse(found.ARN); err == nil {
		return parsed.AccountID, nil
	}
	if fromCredentials(clusterErr) || isTimeout(clusterErr) {
		return "", clusterErr // Asking again would take as long to fail.
	}
	// Those of a role, or of Pod Identity, come with their account.
	if provider := c.sts.Options().Credentials; provider != nil {
		if credentials, err := provider.Retrieve(ctx); err == nil && credentials.AccountID != "" {
			return credentials.AccountID, nil
		}
	}
	out, err := c.sts.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	switch {
	case err == nil:
		return awssdk.ToString(out.Account), nil
	case IsTransient(clusterErr):
		return "", clusterErr
	default:
		// The cluster's error is not wrapped, lest its NotFound be taken for an answer.
		return "", fmt.Errorf("cluster %s cannot be read (%s), and %w", cluster, Code(clusterErr), err)
	}
}
