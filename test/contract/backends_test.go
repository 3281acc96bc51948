package contract

import (
	"crypto/rand"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// A backend is something that claims to be AWS.
type backend struct {
	config                            aws.Config
	cluster, subnet, nodeRole, bucket string
	// poll and patience are the pace and the limit of a wait.
	poll, patience time.Duration
	// gaps names the checks that it cannot pass, with the reason.
	gaps map[string]string
}

func TestSimulator(t *testing.T) {
	for name, versioning := range map[string]s3types.BucketVersioningStatus{"Unversioned": "", "Versioned": s3types.BucketVersioningStatusEnabled} {
		t.Run(name, func(t *testing.T) {
			sim := awssim.New(awssim.Options{PageSize: 1, Behavior: awssim.Behavior{AlwaysMixedInstances: versioning != ""}})
			sim.AddBucket(awssim.Bucket{Name: awssim.DefaultBucket, Versioning: versioning})
			server := httptest.NewServer(sim)
			defer server.Close()
			run(t, backend{
				config:  aws.Config{Region: awssim.DefaultRegion, Endpoint: server.URL, Credentials: []byte(awssim.Credentials)},
				cluster: awssim.DefaultCluster, subnet: awssim.DefaultSubnetA, nodeRole: awssim.DefaultNodeRole, bucket: awssim.DefaultBucket,
				poll: time.Millisecond, patience: 10 * time.Second,
			})
			if left, broken := sim.Leftovers(), sim.Violations(); len(left)+len(broken) > 0 {
				t.Errorf("the suite left %v, with the violations %v", left, broken)
			}
		})
	}
}

func TestMoto(t *testing.T) {
	const region, role = "us-east-1", "arn:aws:iam::123456789012:role/node"
	ctx, endpoint := t.Context(), startMoto(t)
	sdk := awssdk.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("key", "secret", "")}
	_, err := s3.NewFromConfig(sdk, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("contract")})
	check(t, err)
	subnets, err := ec2.NewFromConfig(sdk).DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{})
	check(t, err)
	subnet := *subnets.Subnets[0].SubnetId
	_, err = eks.NewFromConfig(sdk).CreateCluster(ctx, &eks.CreateClusterInput{
		Name: new("contract"), RoleArn: new(role), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: []string{subnet}},
	})
	check(t, err)
	run(t, backend{
		config:  aws.Config{Region: region, Endpoint: endpoint, Credentials: []byte(awssim.Credentials)},
		cluster: "contract", subnet: subnet, nodeRole: role, bucket: "contract", poll: 100 * time.Millisecond, patience: 10 * time.Second,
		gaps: map[string]string{
			"Cluster":                  "moto's clusters have no VPC or security group",
			"Images":                   "moto has none of the EKS image parameters",
			"Instances/Remove":         "moto answers with no error code for an instance that it does not know",
			"Objects/VersionOwner":     "moto refuses the version ID null in a bucket without versioning",
			"Templates/Tags":           "moto reports the tags that a template was created with",
			"Objects/WrongOwner":       "moto ignores ExpectedBucketOwner",
			"Templates/UserDataLimit":  "moto accepts user data of any size",
			"Templates/DeleteVersions": "moto lacks DeleteLaunchTemplateVersions",
			"NodeGroups/ScalingGroup":  "moto creates no Auto Scaling group",
			"NodeGroups/Tags":          "moto cannot tag a node group",
			"NodeGroups/Roll":          "moto lacks UpdateNodegroupVersion, DescribeUpdate and ListUpdates",
		},
	})
}

func startMoto(t *testing.T) string {
	t.Helper()
	program := tool.Path(t, "moto_server")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	host, port, _ := strings.Cut(address, ":")
	moto := exec.CommandContext(t.Context(), program, "-H", host, "-p", port)
	moto.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false")
	check(t, moto.Start())
	t.Cleanup(func() { _ = moto.Wait() }) // The test's context has killed it.
	backend{poll: 100 * time.Millisecond, patience: time.Minute}.until(t, "moto listens", func() (bool, error) {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil, err
	})
	return "http://" + address
}

func TestAWS(t *testing.T) {
	setting := func(name string) string {
		value := os.Getenv("NODEPOOL_CONTRACT_" + name)
		if value == "" {
			t.Skipf("NODEPOOL_CONTRACT_%s is not set: see the package comment", name)
		}
		return value
	}
	run(t, backend{
		config:  aws.Config{Region: setting("REGION")},
		cluster: setting("CLUSTER"), subnet: setting("SUBNET"), nodeRole: setting("NODE_ROLE"), bucket: setting("BUCKET"),
		poll: 5 * time.Second, patience: 15 * time.Minute,
	})
}

// A suite is one run against one backend.
type suite struct {
	backend

	client  *aws.Client
	storage api.Storage
	// root is the name of the test that runs it, and name that of all that it creates.
	root, name string
}

func run(t *testing.T, b backend) {
	t.Helper()
	client, err := aws.NewFactory().Client(t.Context(), b.config)
	check(t, err)
	role := strings.Split(b.nodeRole, ":")
	if len(role) < 6 {
		t.Fatalf("%s is not an ARN", b.nodeRole)
	}
	s := suite{b, client, api.Storage{Bucket: b.bucket, BucketOwner: role[4]}, t.Name(), "nodepool-contract-" + strings.ToLower(rand.Text()[:8])}
	t.Run("Cluster", s.clusterFacts)
	t.Run("Images", s.images)
	t.Run("Objects", s.objects)
	t.Run("Templates", s.templates)
	t.Run("NodeGroups", s.nodeGroups)
	t.Run("Instances", s.instances)
}

func (s suite) skipGap(t *testing.T) {
	t.Helper()
	if reason, ok := s.gaps[strings.TrimPrefix(t.Name(), s.root+"/")]; ok {
		t.Skip(reason)
	}
}

// until waits through errors too, since reads lag.
func (b backend) until(t *testing.T, what string, done func() (bool, error)) {
	t.Helper()
	for deadline := time.Now().Add(b.patience); ; time.Sleep(b.poll) {
		ok, err := done()
		if ok && err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s; last error: %v", what, err)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal(t *testing.T, what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}
