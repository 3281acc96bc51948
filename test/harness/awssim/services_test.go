package awssim_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	s3types "github.com/aws/aws-sdk-go-v2/service/s3/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

func TestTemplateVersions(t *testing.T) {
	w, ctx := newWorld(t, awssim.Options{PageSize: 3}), t.Context()
	w.want("user data past the limit", "InvalidUserData.Malformed", code(w.template(withUserData(strings.Repeat("a", 16385)))))
	w.want("user data at the limit", "", code(w.template(withUserData(strings.Repeat("a", 16384)))))
	create := func(token, text string) (*ec2.CreateLaunchTemplateVersionOutput, error) {
		return w.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{LaunchTemplateName: pool, ClientToken: &token, LaunchTemplateData: withUserData(text)})
	}
	for token := range strings.SplitSeq("abcdefg", "") {
		must(create(token, "x"))
	}
	deleted := must(w.ec2.DeleteLaunchTemplateVersions(ctx, &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateName: pool, Versions: []string{"1", "2", "99"}}))
	w.want("failures, for the default and the absent", 2, len(deleted.UnsuccessfullyDeletedLaunchTemplateVersions))
	w.want("a token replays its deleted version", int64(2), *must(create("a", "x")).LaunchTemplateVersion.VersionNumber)
	w.want("a token with other parameters", "IdempotentParameterMismatch", code(create("a", "y")))

	var numbers []int64
	for pages := ec2.NewDescribeLaunchTemplateVersionsPaginator(w.ec2, &ec2.DescribeLaunchTemplateVersionsInput{LaunchTemplateName: pool}); pages.HasMorePages(); {
		for _, v := range must(pages.NextPage(ctx)).LaunchTemplateVersions {
			numbers = append(numbers, *v.VersionNumber)
		}
	}
	w.want("sorted", false, slices.IsSorted(numbers))
	w.want("versions", []int64{1, 3, 4, 5, 6, 7, 8}, slices.Sorted(slices.Values(numbers)))
}

func TestLagAndThrottling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, awssim.Options{Durations: awssim.Durations{Lag: time.Minute}, Throttling: awssim.Throttling{Rates: true}})
		must(w.template(withUserData("")))
		read := func() map[string]int {
			codes := map[string]int{}
			for range 110 {
				codes[code(w.ec2.DescribeLaunchTemplates(t.Context(), &ec2.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{*pool}}))]++
			}
			return codes
		}
		w.want("stale reads at first", true, read()["InvalidLaunchTemplateName.NotFoundException"] > 0)
		time.Sleep(time.Minute)
		w.want("reads after the lag", map[string]int{"": 100, "RequestLimitExceeded": 10}, read())
	})
}

func TestS3(t *testing.T) {
	slowly(t, awssim.Behavior{}, func(w *world) {
		ctx, key := w.t.Context(), new("a/b c")
		config := awssim.Bucket{Name: *bucket, Versioning: s3types.BucketVersioningStatusEnabled, Lifecycle: []awssim.LifecycleRule{{ID: "r", Prefix: "a/", Days: 1}}}
		w.AddBucket(config)
		w.put(*key, "one")
		w.want("conditional put", "PreconditionFailed", code(w.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, IfNoneMatch: new("*")})))
		w.want("wrong checksum", "BadDigest", code(w.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: bucket, Key: key, ChecksumSHA256: new("AAAA")})))
		w.want("wrong owner", "Forbidden", code(w.s3.HeadObject(ctx, &s3.HeadObjectInput{Bucket: bucket, Key: key, ExpectedBucketOwner: new("000000000000")})))
		head := &s3.HeadObjectInput{Bucket: bucket, Key: key}
		w.want("expiration", `expiry-date="Mon, 03 Jan 2000 00:00:00 GMT", rule-id="r"`, *must(w.s3.HeadObject(ctx, head)).Expiration)

		time.Sleep(48 * time.Hour)
		w.want("expired", "NotFound", code(w.s3.HeadObject(ctx, head)))
		listed := must(w.s3.ListObjectVersions(ctx, &s3.ListObjectVersionsInput{Bucket: bucket}))
		w.want("versions and markers", []int{1, 1}, []int{len(listed.Versions), len(listed.DeleteMarkers)})
		must(w.s3.DeleteObjects(ctx, &s3.DeleteObjectsInput{Bucket: bucket, Delete: &s3types.Delete{Objects: []s3types.ObjectIdentifier{
			{Key: key, VersionId: listed.Versions[0].VersionId}, {Key: key, VersionId: listed.DeleteMarkers[0].VersionId},
		}}}))
		w.want("leftovers", 0, len(w.Leftovers()))
		config.DenyList = true
		w.AddBucket(config)
		w.want("missing, without ListBucket", "Forbidden", code(w.s3.HeadObject(ctx, head)))
	})
}

func TestPublicParameters(t *testing.T) {
	w := newWorld(t, awssim.Options{})
	get := func(path string) (*ssm.GetParameterOutput, error) {
		return w.ssm.GetParameter(t.Context(), &ssm.GetParameterInput{Name: new("/aws/service/eks/optimized-ami/1.33/" + path + "/recommended/release_version")})
	}
	w.want("AL2 after 1.32", "ParameterNotFound", code(get("amazon-linux-2")))
	w.PublishRelease(awssim.AL2023, "1.33", "1.33.6-20270101")
	w.want("release", "1.33.6-20270101", *must(get("amazon-linux-2023/arm64/standard")).Parameter.Value)
}

func TestReferences(t *testing.T) {
	sum, key := strings.Repeat("ab", 32), "p/"+strings.Repeat("cd", 32)
	script := fmt.Sprintf("fetch 's3://bucket/%s' %s\n", key, sum)
	zip := func(text string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		must(w.Write([]byte(text)))
		must(0, w.Close())
		return out.String()
	}
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	document := "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Transfer-Encoding: base64\n\n" + encode(zip(script)) + "\n--b\n\n" + strings.Repeat("ef", 32) + "\n--b--\n"
	for name, userData := range map[string]string{
		"MIME":       document,
		"Gzip":       zip(document),
		"TOML":       "[settings.bootstrap-containers.a]\nuser-data = \"" + encode(script) + "\"\n",
		"PowerShell": "<powershell>\n" + script + "</powershell>",
		"Ignition":   `{"ignition":{"config":{"replace":{"source":"s3://bucket/` + key + `","verification":{"hash":"sha256-` + sum + `"}}}}}`,
	} {
		(&world{t: t}).want(name, []awssim.Reference{{Bucket: "bucket", Key: key, Checksums: []string{sum}}}, awssim.References([]byte(userData)))
	}
}
