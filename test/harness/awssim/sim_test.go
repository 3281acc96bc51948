package awssim_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

var (
	cluster = new(awssim.DefaultCluster)
	bucket  = new(awssim.DefaultBucket)
	pool    = new("pool")
)

// A world is a Sim with the SDK's clients, which do not retry.
type world struct {
	*awssim.Sim

	t   testing.TB
	ec2 *ec2.Client
	eks *eks.Client
	s3  *s3.Client
	asg *autoscaling.Client
	ssm *ssm.Client
}

func newWorld(tb testing.TB, opts awssim.Options) *world {
	tb.Helper()
	sim := awssim.New(opts)
	cfg := aws.Config{
		Region: awssim.DefaultRegion, HTTPClient: sim, Credentials: credentials.NewStaticCredentialsProvider("KEY", "secret", ""),
		Retryer: func() aws.Retryer { return aws.NopRetryer{} }, RequestChecksumCalculation: aws.RequestChecksumCalculationWhenSupported,
	}
	return &world{sim, tb, ec2.NewFromConfig(cfg), eks.NewFromConfig(cfg), s3.NewFromConfig(cfg), autoscaling.NewFromConfig(cfg), ssm.NewFromConfig(cfg)}
}

// slowly runs a test on a fake clock, where AWS takes its time but does not lag.
func slowly(t *testing.T, behavior awssim.Behavior, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		durations := awssim.RealisticDurations()
		durations.Lag = 0
		test(newWorld(t, awssim.Options{Durations: durations, Behavior: behavior}))
	})
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func code[T any](_ T, err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	if err != nil {
		return err.Error()
	}
	return ""
}

func (w *world) want(what string, want, got any) {
	w.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("%s: -want +got:\n%s", what, diff)
	}
}

func stub(key string) string {
	return fmt.Sprintf("Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/x-shellscript\n\nfetch 's3://%s/%s' %x\n--b--\n",
		*bucket, key, sha256.Sum256([]byte(key)))
}

func withUserData(text string) *ec2types.RequestLaunchTemplateData {
	return &ec2types.RequestLaunchTemplateData{UserData: new(base64.StdEncoding.EncodeToString([]byte(text)))}
}

func (w *world) put(key, body string) {
	must(w.s3.PutObject(w.t.Context(), &s3.PutObjectInput{Bucket: bucket, Key: &key, Body: bytes.NewReader([]byte(body))}))
}

func (w *world) template(data *ec2types.RequestLaunchTemplateData) (*ec2.CreateLaunchTemplateOutput, error) {
	return w.ec2.CreateLaunchTemplate(w.t.Context(), &ec2.CreateLaunchTemplateInput{LaunchTemplateName: pool, LaunchTemplateData: data})
}

func groupInput() *eks.CreateNodegroupInput {
	return &eks.CreateNodegroupInput{
		ClusterName: cluster, NodegroupName: pool, NodeRole: new(awssim.DefaultNodeRole), Subnets: []string{awssim.DefaultSubnetA},
		LaunchTemplate: &ekstypes.LaunchTemplateSpecification{Name: pool, Version: new("1")},
	}
}

// running makes versions 1 and 2, with the objects one and two, and an active group of two nodes on the first.
func (w *world) running() {
	w.put("one", "one")
	w.put("two", "two")
	must(w.template(withUserData(stub("one"))))
	must(w.ec2.CreateLaunchTemplateVersion(w.t.Context(), &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: pool, LaunchTemplateData: withUserData(stub("two"))}))
	in := groupInput()
	in.ReleaseVersion = new(awssim.PreviousRelease)
	w.want("status at first", ekstypes.NodegroupStatusCreating, must(w.eks.CreateNodegroup(w.t.Context(), in)).Nodegroup.Status)
	time.Sleep(time.Hour)
}

func (w *world) roll(version int) (*eks.UpdateNodegroupVersionOutput, error) {
	return w.eks.UpdateNodegroupVersion(w.t.Context(), &eks.UpdateNodegroupVersionInput{
		ClusterName: cluster, NodegroupName: pool, LaunchTemplate: &ekstypes.LaunchTemplateSpecification{Name: pool, Version: new(strconv.Itoa(version))},
	})
}

func (w *world) describe() *ekstypes.Nodegroup {
	return must(w.eks.DescribeNodegroup(w.t.Context(), &eks.DescribeNodegroupInput{ClusterName: cluster, NodegroupName: pool})).Nodegroup
}

func (w *world) nodes() []int64 {
	var versions []int64
	for _, i := range w.Snapshot().Group("pool").AutoScaling.Instances {
		versions = append(versions, i.Source.Number)
	}
	return versions
}

func kinds(violations []awssim.Violation) map[awssim.ViolationKind]int {
	count := map[awssim.ViolationKind]int{}
	for _, v := range violations {
		count[v.Kind]++
	}
	return count
}

func BenchmarkDescribeNodegroup(b *testing.B) {
	w := newWorld(b, awssim.Options{NoCallLog: true})
	must(w.template(withUserData("")))
	must(w.eks.CreateNodegroup(b.Context(), groupInput()))
	for b.Loop() {
		w.describe()
	}
}
