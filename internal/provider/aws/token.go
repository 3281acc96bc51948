package aws

import (
	"context"
	"encoding/base64"
	"fmt"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// tokenReuse is how long one token is sent. EKS asks STS about each new one. A token
// ends with its credentials, so it is not kept for the 15 minutes that EKS allows.
const tokenReuse = 30 * time.Second

type clusterToken struct {
	text   string
	signed time.Time
}

// clusterTokens holds a clusterToken for each cluster, by name.
type clusterTokens struct{ sync.Map }

// ClusterToken returns a bearer token for a cluster's API server, as EKS's clients make
// it: a signed request for the caller's identity, which EKS sends on to STS.
func (c *Client) ClusterToken(ctx context.Context, cluster string) (string, error) {
	kept, _ := c.tokens.Load(cluster)
	if token, ok := kept.(clusterToken); ok && time.Since(token.signed) < tokenReuse {
		return token.text, nil
	}
	// A client of its own has neither our middleware nor an endpoint that EKS would refuse.
	options := c.sts.Options()
	signer := sts.NewPresignClient(sts.New(sts.Options{Region: options.Region, Credentials: options.Credentials, HTTPClient: options.HTTPClient},
		sts.WithAPIOptions(smithyhttp.SetHeaderValue("x-k8s-aws-id", cluster), smithyhttp.SetHeaderValue("X-Amz-Expires", "60"))))
	request, err := signer.PresignGetCallerIdentity(ctx, nil)
	if err != nil {
		return "", fmt.Errorf("cannot sign in to cluster %s: %w", cluster, err)
	}
	token := clusterToken{"k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(request.URL)), time.Now()}
	c.tokens.Store(cluster, token)
	return token.text, nil
}
