package contract

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// access waits through refusals, and then some more, since a new role takes a while to work everywhere.
func (s *suite) access(ctx context.Context) error {
	err := retry(ctx, readPatience, func(err error) bool { return !aws.IsNotFound(err) }, func() error {
		_, err := s.client.Cluster(ctx, s.Class.Spec.ClusterName)
		return err
	})
	if err != nil {
		return err
	}
	return sleep(ctx, s.Settle)
}

// policy only reads, and asks for what does not exist.
func (s *suite) policy(ctx context.Context) error {
	name := Namespace + "-" + s.ID
	_, clusterErr := s.client.Cluster(ctx, name)
	_, parameterErr := s.client.Parameters(ctx, []string{"/" + name})
	return errors.Join(refused("a read of another cluster", clusterErr, aws.IsAccessDenied), refused("a read of another parameter", parameterErr, aws.IsAccessDenied))
}

func (s *suite) clusterFacts(ctx context.Context) error {
	found, err := s.client.Cluster(ctx, s.Class.Spec.ClusterName)
	if err != nil {
		return err
	}
	f := &found.Facts
	if f.VPCCIDRs, err = s.client.VPCRanges(ctx, found.VPC); err != nil {
		return err
	}
	subnets, err := s.client.Subnets(ctx, found.VPC, s.Class.Spec.SubnetIDs)
	if err != nil {
		return err
	}
	if len(f.VPCCIDRs) == 0 || len(subnets) != 1 || slices.Contains([]string{f.Version, f.Endpoint, f.CertificateAuthority, f.ServiceCIDR, f.SecurityGroupID, subnets[0].Zone}, "") {
		return fmt.Errorf("a fact is missing from %+v or %v", *f, subnets)
	}
	s.status.Cluster, s.status.Subnets = f, subnets
	return nil
}

// images asks for all releases at once, as the provider does, and for a parameter and an AMI that do not exist.
func (s *suite) images(ctx context.Context) error {
	version, types := s.status.Cluster.Version, map[string]string{}
	for _, image := range ami.Images {
		if image.ReleaseParameter != "" && image.ExistsFor(version) {
			types[strings.ReplaceAll(image.ReleaseParameter, ami.VersionPlaceholder, version)] = image.Type
		}
	}
	folder := "/aws/service/eks/optimized-ami/" + version + "/amazon-linux-2023/arm64/standard/recommended/"
	values, err := s.client.Parameters(ctx, slices.AppendSeq([]string{folder + "image_id", folder + "absent"}, maps.Keys(types)))
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if values[name] != "" {
			s.status.Images = append(s.status.Images, api.ImageFacts{Name: types[name], Release: values[name]})
		}
	}
	id := values[folder+"image_id"]
	if id == "" || values[folder+"release_version"] == "" || values[folder+"absent"] != "" {
		return fmt.Errorf("%s should have image_id and release_version, and SSM gave %v", folder, values)
	}
	found, err := s.client.Images(ctx, []string{id, "ami-00000000000000000"})
	return equal("the count of images, the architecture and the root device",
		[]any{1, ami.ARM, "/dev/xvda"}, []any{len(found), found[id].Architecture, found[id].RootDeviceName}, err)
}

// An instance that has gone has no tags, so the policy may refuse before the service looks.
const absentInstance = "i-00000000000000000"

func (s *suite) absentConsole(ctx context.Context) error {
	_, err := s.client.ConsoleOutput(ctx, absentInstance)
	return refused("the read", err, func(err error) bool { return aws.IsNotFound(err) || aws.IsAccessDenied(err) })
}

func (s *suite) absentInstance(ctx context.Context) error {
	return refused("the termination", s.client.RemoveInstance(ctx, absentInstance), func(err error) bool {
		return aws.Code(err) == "ValidationError" || aws.IsAccessDenied(err)
	})
}
