package contract

import (
	"net"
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

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

var motoGaps = map[string]string{
	"Policy":                   "moto checks no permission",
	cluster:                    "moto's clusters have no VPC or security group",
	images:                     "moto has none of the EKS image parameters",
	"Instances/Remove":         "moto answers with no error code for an instance that it does not know",
	"Objects/VersionOwner":     "moto refuses the version ID null in a bucket without versioning",
	"Objects/WrongOwner":       "moto ignores ExpectedBucketOwner",
	"Templates/Tags":           "moto reports the tags that a template was created with",
	"Templates/UserDataLimit":  "moto accepts user data of any size",
	"Templates/DeleteVersions": "moto lacks DeleteLaunchTemplateVersions",
	"NodeGroups/Console":       "moto launches no instance",
	"NodeGroups/Tags":          "moto cannot tag a node group",
	"NodeGroups/ScalingTags":   "moto creates no Auto Scaling group",
	"NodeGroups/Copy":          "moto creates no Auto Scaling group",
	"NodeGroups/Shrink":        "moto creates no Auto Scaling group",
	roll:                       "moto lacks UpdateNodegroupVersion",
	"NodeGroups/RollTarget":    "moto lacks DescribeUpdate",
	"NodeGroups/RollTime":      "moto lacks DescribeUpdate",
	"NodeGroups/OlderVersion":  "moto accepts any version",
}

// The simulator is put to the same checks by the tests of the command, in the folder aws.
func TestMoto(t *testing.T) {
	const region, role = "us-east-1", "arn:aws:iam::123456789012:role/node"
	ctx, endpoint := t.Context(), startMoto(t)
	sdk := awssdk.Config{Region: region, BaseEndpoint: &endpoint, Credentials: credentials.NewStaticCredentialsProvider("key", "secret", "")}
	_, err := s3.NewFromConfig(sdk, func(o *s3.Options) { o.UsePathStyle = true }).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: new("contract")})
	must(t, err)
	subnets, err := ec2.NewFromConfig(sdk).DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{})
	must(t, err)
	subnet := *subnets.Subnets[0].SubnetId
	_, err = eks.NewFromConfig(sdk).CreateCluster(ctx, &eks.CreateClusterInput{
		Name: new("contract"), RoleArn: new(role), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{SubnetIds: []string{subnet}},
	})
	must(t, err)

	like := pooltest.Class()
	like.Spec.Region, like.Spec.ClusterName, like.Spec.NodeRoleARN = region, "contract", role
	like.Spec.SubnetIDs, like.Spec.Storage.Bucket = []string{subnet}, "contract"
	trial := Trial{ID: "moto", Class: ClassLike(like), InstanceType: "t3.medium", Settle: 100 * time.Millisecond, Gaps: motoGaps}
	trial.Class.Status = like.Status
	trial.Class.Status.Subnets = []api.SubnetFacts{{ID: subnet, Zone: region + "a"}}
	client, err := aws.NewFactory().Client(ctx, aws.Config{Region: region, Endpoint: endpoint, Credentials: []byte(awssim.Credentials)})
	must(t, err)
	for result := range trial.Run(ctx, client) {
		if t.Log(result); result.Verdict == NotConfirmed {
			t.Errorf("%s: %s", result.Name, result.Detail)
		}
	}
}

func startMoto(t *testing.T) string {
	t.Helper()
	program := tool.Path(t, "moto_server")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	address := listener.Addr().String()
	must(t, listener.Close())
	host, port, _ := strings.Cut(address, ":")
	moto := exec.CommandContext(t.Context(), program, "-H", host, "-p", port)
	moto.Env = append(os.Environ(), "AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false")
	must(t, moto.Start())
	t.Cleanup(func() { _ = moto.Wait() }) // The test's context has killed it.
	must(t, until(t.Context(), time.Minute, func() error {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}))
	return "http://" + address
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
