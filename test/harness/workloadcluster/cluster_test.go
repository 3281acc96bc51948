package workloadcluster

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/controlplane"
)

func TestMain(m *testing.M) { controlplane.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCluster(t *testing.T) {
	Require(t)
	c, err := Start(t.Context(), awssim.New(awssim.Options{Durations: awssim.Durations{Delete: time.Second}}))
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(c.Tails())
		}
		c.Stop()
	})
	t.Run("SignIn", func(t *testing.T) { signIn(t, c) })
	t.Run("RollKeepsBudgetAndDeletionBreaksIt", func(t *testing.T) { rollAndDelete(t, c) })
}

// signedIn returns a client with a token as "aws eks get-token" makes it.
func signedIn(t *testing.T, c *Cluster, cluster, secret string) *corev1client.CoreV1Client {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+controlplane.STSHost+"/?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Expires=60", nil)
	must(t, err)
	request.Header.Set("X-K8s-Aws-Id", cluster)
	url, _, err := v4.NewSigner().PresignHTTP(t.Context(), aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secret},
		request, digest(""), "sts", awssim.DefaultRegion, time.Now())
	must(t, err)
	core, err := corev1client.NewForConfig(&rest.Config{
		Host: c.Endpoint.URL(), TLSClientConfig: rest.TLSClientConfig{CAData: c.secrets.certificate},
		BearerToken: "k8s-aws-v1." + base64.RawURLEncoding.EncodeToString([]byte(url)),
	})
	must(t, err)
	return core
}

func signIn(t *testing.T, c *Cluster) {
	t.Helper()
	listNodes := func(core *corev1client.CoreV1Client) error {
		return core.RESTClient().Get().Resource("nodes").MaxRetries(0).Do(t.Context()).Error()
	}
	provider := signedIn(t, c, awssim.DefaultCluster, secretKey)
	must(t, c.servers.Await(t.Context(), func(context.Context) error { return listNodes(provider) }))
	if err := provider.Pods(corev1.NamespaceDefault).Delete(t.Context(), "any", metav1.DeleteOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("deleting a pod: got %v, want it forbidden", err)
	}
	for name, core := range map[string]*corev1client.CoreV1Client{
		"another cluster's name": signedIn(t, c, "staging", secretKey),
		"a wrong secret key":     signedIn(t, c, awssim.DefaultCluster, "wrong"),
	} {
		if err := listNodes(core); !apierrors.IsUnauthorized(err) {
			t.Errorf("with %s: got %v, want it unauthorized", name, err)
		}
	}

	restore := c.Endpoint.Cut()
	if listNodes(provider) == nil {
		t.Error("a request passed a gate that is cut")
	}
	restore()
	must(t, listNodes(provider))
}

func rollAndDelete(t *testing.T, c *Cluster) {
	t.Helper()
	cluster, group := new(awssim.DefaultCluster), new("group")
	console := func(input any) {
		t.Helper()
		_, err := c.sim.Console(input)
		must(t, err)
	}
	app := App{Namespace: "shop", Name: "web", Replicas: 2, NodeLabels: map[string]string{"tier": "web"}}
	await := func(what string, holds func(Record) bool) (record Record) {
		t.Helper()
		must(t, c.servers.Await(t.Context(), func(ctx context.Context) (err error) {
			if record, err = c.Record(ctx, app.Namespace); err != nil || !holds(record) {
				return errors.Join(err, fmt.Errorf("want %s, got %+v", what, record))
			}
			return nil
		}))
		return record
	}

	console(&eks.CreateNodegroupInput{
		ClusterName: cluster, NodegroupName: group, NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
		ReleaseVersion: new(awssim.PreviousRelease), Labels: app.NodeLabels,
		ScalingConfig: &ekstypes.NodegroupScalingConfig{MinSize: new(int32(2)), MaxSize: new(int32(2)), DesiredSize: new(int32(2))},
	})
	must(t, c.Deploy(t.Context(), app))
	must(t, c.Protect(t.Context(), app, "web", 1))

	console(&eks.UpdateNodegroupVersionInput{ClusterName: cluster, NodegroupName: group})
	record := await("the roll to end", func(r Record) bool {
		return len(r.Evicted) >= 2 && c.sim.Snapshot().Group(*group).Status == ekstypes.NodegroupStatusActive
	})
	must(t, record.Harm())

	_, err := c.AwaitPods(t.Context(), app)
	must(t, err)
	must(t, c.Protect(t.Context(), app, "web", 2))
	console(&eks.DeleteNodegroupInput{ClusterName: cluster, NodegroupName: group})
	if record = await("both pods killed", func(r Record) bool { return len(r.Killed) == 2 }); len(record.Broken) != 2 || record.Harm() == nil {
		t.Errorf("got %+v, want the budget broken twice", record)
	}
}
