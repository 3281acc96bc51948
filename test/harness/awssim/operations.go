package awssim

import (
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim/internal/wire"
)

// The services, as IAM and signatures name them.
const (
	AutoScaling = "autoscaling"
	EC2         = "ec2"
	EKS         = "eks"
	S3          = "s3"
	SSM         = "ssm"
	STS         = "sts"
)

var protocols = map[string]wire.Protocol{
	AutoScaling: wire.Query, EC2: wire.EC2Query, EKS: wire.RestJSON, S3: wire.RestXML, SSM: wire.JSON, STS: wire.Query,
}

type operation struct {
	service, name string
	write         bool
	input         reflect.Type
	run           func(*request) (any, error)
}

// define makes an operation of its handler, whose input type gives the name.
func define[I, O any](service string, handle func(*request, *I) (*O, error)) *operation {
	op := &operation{service: service, input: reflect.TypeFor[I]()}
	op.name = strings.TrimSuffix(op.input.Name(), "Input")
	op.write = !slices.ContainsFunc([]string{"Describe", "List", "Get", "Head", "Assume"},
		func(verb string) bool { return strings.HasPrefix(op.name, verb) })
	op.run = func(r *request) (any, error) {
		in, _ := r.Input.(*I)
		return handle(r, in)
	}
	return op
}

var operations = []*operation{
	define(EKS, (*request).describeCluster),
	define(EKS, (*request).listNodegroups),
	define(EKS, (*request).createNodegroup),
	define(EKS, (*request).describeNodegroup),
	define(EKS, (*request).deleteNodegroup),
	define(EKS, (*request).updateNodegroupVersion),
	define(EKS, (*request).updateNodegroupConfig),
	define(EKS, (*request).listUpdates),
	define(EKS, (*request).describeUpdate),
	define(EKS, (*request).tagResource),
	define(EKS, (*request).untagResource),

	define(EC2, (*request).createLaunchTemplate),
	define(EC2, (*request).modifyLaunchTemplate),
	define(EC2, (*request).deleteLaunchTemplate),
	define(EC2, (*request).describeLaunchTemplates),
	define(EC2, (*request).createLaunchTemplateVersion),
	define(EC2, (*request).describeLaunchTemplateVersions),
	define(EC2, (*request).deleteLaunchTemplateVersions),
	define(EC2, (*request).describeInstances),
	define(EC2, (*request).getConsoleOutput),
	define(EC2, (*request).describeSubnets),
	define(EC2, (*request).describeVpcs),
	define(EC2, (*request).describeImages),
	define(EC2, (*request).describeInstanceTypes),
	define(EC2, (*request).describeInstanceTypeOfferings),
	define(EC2, (*request).describePlacementGroups),
	define(EC2, (*request).describeCapacityReservations),
	define(EC2, (*request).describeSnapshots),
	define(EC2, (*request).createTags),
	define(EC2, (*request).deleteTags),

	define(AutoScaling, (*request).describeAutoScalingGroups),
	define(AutoScaling, (*request).terminateInstance),
	define(AutoScaling, (*request).createOrUpdateScalingTags),
	define(AutoScaling, (*request).deleteScalingTags),

	define(SSM, (*request).getParameter),
	define(SSM, (*request).getParameters),

	define(STS, (*request).assumeRole),
	define(STS, (*request).assumeRoleWithWebIdentity),
	define(STS, (*request).getCallerIdentity),

	define(S3, (*request).putObject),
	define(S3, (*request).headObject),
	define(S3, (*request).getObject),
	define(S3, (*request).deleteObject),
	define(S3, (*request).deleteObjects),
	define(S3, (*request).listObjectsV2),
	define(S3, (*request).listObjectVersions),
	define(S3, (*request).headBucket),
	define(S3, (*request).getBucketVersioning),
	define(S3, (*request).getBucketLifecycleConfiguration),
}

// route returns the operation that r calls, or nil, and what to decode its input from.
func route(service string, r *http.Request, body []byte) (*operation, *wire.Request) {
	in := &wire.Request{Header: r.Header, Values: r.URL.Query(), Labels: map[string]string{}, Body: body}
	var name string
	switch service {
	case EKS:
		name = routeEKS(r, in.Labels)
	case S3:
		name = routeS3(r, in)
	case SSM:
		_, name, _ = strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	default:
		in.Values, _ = url.ParseQuery(string(body)) // A broken form names no action.
		name = in.Values.Get("Action")
	}
	for _, op := range operations {
		if op.name == name && op.service == service {
			return op, in
		}
	}
	return nil, nil
}

var eksRoutes = map[string]string{
	"GET /clusters/*":                               "DescribeCluster",
	"GET /clusters/*/node-groups":                   "ListNodegroups",
	"POST /clusters/*/node-groups":                  "CreateNodegroup",
	"GET /clusters/*/node-groups/*":                 "DescribeNodegroup",
	"DELETE /clusters/*/node-groups/*":              "DeleteNodegroup",
	"POST /clusters/*/node-groups/*/update-version": "UpdateNodegroupVersion",
	"POST /clusters/*/node-groups/*/update-config":  "UpdateNodegroupConfig",
	"GET /clusters/*/updates":                       "ListUpdates",
	"GET /clusters/*/updates/*":                     "DescribeUpdate",
	"POST /tags/*":                                  "TagResource",
	"DELETE /tags/*":                                "UntagResource",
}

// routeEKS relies on every second step of a path being a name.
func routeEKS(r *http.Request, labels map[string]string) string {
	members := [][]string{{"name", "clusterName", "resourceArn"}, {"nodegroupName", "updateId"}}
	steps := strings.Split(r.URL.EscapedPath(), "/")
	for i, names := range members {
		if at := 2 + 2*i; at < len(steps) {
			text, _ := url.PathUnescape(steps[at]) // EscapedPath is always valid.
			for _, name := range names {
				labels[name] = text
			}
			steps[at] = "*"
		}
	}
	return eksRoutes[r.Method+" "+strings.Join(steps, "/")]
}

var s3Routes = map[string]string{
	"PUT object":            "PutObject",
	"HEAD object":           "HeadObject",
	"GET object":            "GetObject",
	"DELETE object":         "DeleteObject",
	"HEAD bucket":           "HeadBucket",
	"POST bucket?delete":    "DeleteObjects",
	"GET bucket?list-type":  "ListObjectsV2",
	"GET bucket?versions":   "ListObjectVersions",
	"GET bucket?versioning": "GetBucketVersioning",
	"GET bucket?lifecycle":  "GetBucketLifecycleConfiguration",
}

func routeS3(r *http.Request, in *wire.Request) string {
	path := strings.TrimPrefix(r.URL.Path, "/")
	if name, _, virtual := strings.Cut(r.URL.Host, ".s3."); virtual {
		path = name + "/" + path
	}
	in.Labels["Bucket"], in.Labels["Key"], _ = strings.Cut(path, "/")
	target := "bucket"
	if in.Labels["Key"] != "" {
		target = "object"
	}
	for _, sub := range [...]string{"delete", "list-type", "versions", "versioning", "lifecycle", "tagging", "acl", "attributes", "uploadId"} {
		if in.Values.Has(sub) {
			target += "?" + sub
		}
	}
	if r.Header.Get("X-Amz-Copy-Source") != "" {
		return ""
	}
	return s3Routes[r.Method+" "+target]
}
