package contract

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

func (s suite) clusterFacts(t *testing.T) {
	s.skipGap(t)
	cluster, err := s.client.Cluster(t.Context(), s.cluster)
	check(t, err)
	ranges, err := s.client.VPCRanges(t.Context(), cluster.VPC)
	check(t, err)
	subnets, err := s.client.Subnets(t.Context(), cluster.VPC, []string{s.subnet})
	check(t, err)
	f := cluster.Facts
	if len(ranges) == 0 || len(subnets) != 1 || slices.Contains([]string{f.Version, f.Endpoint, f.CertificateAuthority, f.ServiceCIDR, f.SecurityGroupID, subnets[0].Zone}, "") {
		t.Errorf("a fact is missing from %+v, %v or %v", f, ranges, subnets)
	}
	_, err = s.client.Cluster(t.Context(), s.name)
	equal(t, "an absent cluster is not found", true, aws.IsNotFound(err))
}

func (s suite) images(t *testing.T) {
	s.skipGap(t)
	cluster, err := s.client.Cluster(t.Context(), s.cluster)
	check(t, err)
	name := "/aws/service/eks/optimized-ami/" + cluster.Facts.Version + "/amazon-linux-2023/arm64/standard/recommended/image_id"
	values, err := s.client.Parameters(t.Context(), []string{name, "/" + s.name})
	check(t, err)
	equal(t, "parameters found", []string{name}, slices.Collect(maps.Keys(values)))
	images, err := s.client.Images(t.Context(), []string{values[name], "ami-00000000000000000"})
	check(t, err)
	equal(t, "images", map[string]aws.Image{values[name]: {Architecture: "arm64", RootDeviceName: "/dev/xvda"}}, images)
}

func (s suite) objects(t *testing.T) {
	// The clean-up runs after the test's context has ended.
	ctx, c, key := context.WithoutCancel(t.Context()), s.client, s.name+"/object"
	t.Cleanup(func() {
		versions, err := c.ObjectVersions(ctx, s.storage, key)
		check(t, errors.Join(err, c.DeleteObjectVersions(ctx, s.storage, versions)))
		versions, err = c.ObjectVersions(ctx, s.storage, key)
		check(t, err)
		equal(t, "versions left", 0, len(versions))
	})
	object, err := c.Object(ctx, s.storage, key)
	check(t, err)
	equal(t, "an absent object", (*aws.Object)(nil), object)

	check(t, c.PutObject(ctx, s.storage, aws.Upload{Key: key, Owner: "a/b", Body: []byte("one")}))
	equal(t, "a second put is refused", true, aws.IsAlreadyExists(c.PutObject(ctx, s.storage, aws.Upload{Key: key, Owner: "a/b", Body: []byte("two")})))
	check(t, c.PutObject(ctx, s.storage, aws.Upload{Key: key, Owner: "a/b", Body: []byte("three"), Overwrite: true}))
	object, err = c.Object(ctx, s.storage, key)
	check(t, err)
	equal(t, "object", &aws.Object{SHA256: object.SHA256, Size: 5, Owner: "a/b"}, object)
	t.Run("Checksum", func(t *testing.T) {
		s.skipGap(t)
		equal(t, "checksum", fmt.Sprintf("%x", sha256.Sum256([]byte("three"))), object.SHA256)
	})
	t.Run("VersionOwner", func(t *testing.T) {
		s.skipGap(t)
		versions, err := c.ObjectVersions(ctx, s.storage, key)
		check(t, err)
		owner, err := c.VersionOwner(ctx, s.storage, versions[0])
		check(t, err)
		equal(t, "owner", "a/b", owner)
	})
	t.Run("WrongOwner", func(t *testing.T) {
		s.skipGap(t)
		_, err := c.Object(ctx, api.Storage{Bucket: s.bucket, BucketOwner: "000000000000"}, key)
		equal(t, "denied", true, aws.IsAccessDenied(err))
	})
	t.Run("Lifecycle", func(t *testing.T) {
		s.skipGap(t)
		rules, err := c.ExpiringRules(ctx, s.storage, key)
		check(t, err)
		equal(t, "rules", 0, len(rules))
	})
}

func version(description string) aws.NewVersion {
	return aws.NewVersion{
		Description: description, InstanceTags: map[string]string{"revision": description},
		Machine: mr.Machine{Disks: []mr.Disk{{DeviceName: "/dev/xvda", Type: "gp3", SizeGiB: 20, Encrypted: true}}},
	}
}

// template creates a template with the versions one and two, until the test ends.
func (s suite) template(t *testing.T, name string) string {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	id, err := s.client.CreateTemplate(ctx, name, map[string]string{"a": "1"}, version("one"))
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(s.client.DeleteTemplate(ctx, id), s.client.DeleteTemplate(ctx, id))) })
	number, err := s.client.CreateTemplateVersion(ctx, id, version("two"))
	check(t, err)
	s.until(t, "both versions show", func() (bool, error) {
		versions, err := s.client.TemplateVersions(ctx, name)
		return len(versions) == 2 && versions[1].Number == number, err
	})
	return id
}

func (s suite) templates(t *testing.T) {
	ctx, c := t.Context(), s.client
	absent, err := c.Template(ctx, s.name)
	check(t, err)
	equal(t, "an absent template", (*aws.Template)(nil), absent)
	id := s.template(t, s.name)
	_, err = c.CreateTemplate(ctx, s.name, map[string]string{"a": "1"}, version("one"))
	equal(t, "a second creation is refused", true, aws.IsAlreadyExists(err))

	second := aws.TemplateRef{ID: id, Version: "2"}
	got, err := c.TemplateVersion(ctx, second)
	check(t, err)
	equal(t, "version", &aws.TemplateVersion{TemplateID: id, TemplateName: s.name, Number: 2, Description: "two", InstanceTags: version("two").InstanceTags}, got)
	t.Run("Tags", func(t *testing.T) {
		s.skipGap(t)
		check(t, c.TagTemplate(ctx, id, aws.TagChange{Remove: []string{"a"}, Set: map[string]string{"b": "<2>"}}))
		s.until(t, "the tags change", func() (bool, error) {
			got, err := c.Template(ctx, s.name)
			return got != nil && maps.Equal(got.Tags, map[string]string{"b": "<2>"}), err
		})
	})
	t.Run("UserDataLimit", func(t *testing.T) {
		s.skipGap(t)
		large := version("large")
		large.UserData = make([]byte, 16385)
		_, err := c.CreateTemplateVersion(ctx, id, large)
		equal(t, "code", "InvalidUserData.Malformed", aws.Code(err))
	})
	t.Run("DeleteVersions", func(t *testing.T) {
		s.skipGap(t)
		equal(t, "the default is kept", true, c.DeleteTemplateVersions(ctx, id, []int64{1}) != nil)
		check(t, c.SetDefaultVersion(ctx, second))
		check(t, c.DeleteTemplateVersions(ctx, id, []int64{1, 99}))
		s.until(t, "only the new default is left", func() (bool, error) {
			versions, err := c.TemplateVersions(ctx, s.name)
			return len(versions) == 1 && versions[0].Default, err
		})
	})
}

func (s suite) awaitGroup(t *testing.T, what string, done func(*aws.NodeGroup) bool) *aws.NodeGroup {
	t.Helper()
	var group *aws.NodeGroup
	s.until(t, what, func() (bool, error) {
		var err error
		group, err = s.client.NodeGroup(t.Context(), aws.GroupRef{Cluster: s.cluster, Name: s.name})
		return group != nil && group.State == "ACTIVE" && done(group), err
	})
	return group
}

func (s suite) nodeGroups(t *testing.T) {
	ctx, c, ref := context.WithoutCancel(t.Context()), s.client, aws.GroupRef{Cluster: s.cluster, Name: s.name}
	spec := aws.GroupSpec{
		GroupRef: ref, Launch: aws.Launch{Template: aws.TemplateRef{ID: s.template(t, s.name+"-group"), Version: "1"}},
		Shape: mr.GroupShape{
			NodeRoleARN: s.nodeRole, AMIType: "AL2023_x86_64_STANDARD", CapacityType: api.CapacityOnDemand,
			SubnetIDs: []string{s.subnet}, InstanceTypes: []string{"t3.medium"},
		},
		Size: aws.Size{Max: 1}, Pace: mr.Pace{MaxUnavailable: 1}, Labels: map[string]string{"a": "1"}, Tags: map[string]string{"a": "1"},
		Taints: []api.Taint{{Key: "a", Value: "1", Effect: "NoSchedule"}},
	}
	t.Cleanup(func() {
		s.until(t, "the group is gone", func() (bool, error) {
			deleteErr := c.DeleteNodeGroup(ctx, ref)
			group, err := c.NodeGroup(ctx, ref)
			return group == nil, errors.Join(deleteErr, err)
		})
	})
	arn, err := c.CreateNodeGroup(ctx, spec)
	check(t, err)
	_, err = c.CreateNodeGroup(ctx, spec)
	equal(t, "a second creation is refused", true, aws.IsAlreadyExists(err))
	group := s.awaitGroup(t, "the group is active", func(*aws.NodeGroup) bool { return true })
	equal(t, "group", []any{spec.Shape, spec.Template, spec.Size, spec.Labels, spec.Taints}, []any{group.Shape, group.Template, group.Size, group.Labels, group.Taints})
	names, err := c.NodeGroupNames(ctx, s.cluster)
	check(t, err)
	equal(t, "listed", true, slices.Contains(names, s.name))

	t.Run("Configure", func(t *testing.T) {
		s.skipGap(t)
		check(t, c.ConfigureNodeGroup(ctx, ref, aws.ConfigChange{Max: new(int32(2)), SetLabels: map[string]string{"b": "2"}, RemoveLabels: []string{"a"}, RemoveTaints: spec.Taints}))
		s.awaitGroup(t, "the change shows", func(g *aws.NodeGroup) bool {
			return g.Size == aws.Size{Max: 2} && maps.Equal(g.Labels, map[string]string{"b": "2"}) && len(g.Taints) == 0
		})
	})
	t.Run("Tags", func(t *testing.T) {
		s.skipGap(t)
		check(t, c.TagNodeGroup(ctx, arn, aws.TagChange{Remove: []string{"a"}, Set: map[string]string{"b": "2"}}))
		s.awaitGroup(t, "the tags change", func(g *aws.NodeGroup) bool { return maps.Equal(g.Tags, map[string]string{"b": "2"}) })
	})
	t.Run("Roll", func(t *testing.T) {
		s.skipGap(t)
		s.roll(t, group)
	})
	t.Run("ScalingGroup", func(t *testing.T) {
		s.skipGap(t)
		s.scalingGroup(t, group)
	})
}

func (s suite) roll(t *testing.T, group *aws.NodeGroup) {
	t.Helper()
	ctx, to := t.Context(), group.Launch
	to.Template.Version = "2"
	id, err := s.client.RollNodeGroup(ctx, group.GroupRef, to, false)
	check(t, err)
	var update aws.Update
	s.until(t, "the update ends", func() (bool, error) {
		update, err = s.client.Update(ctx, group.GroupRef, id)
		return !update.Running, err
	})
	equal(t, "roll, failure and target", []any{true, (*api.Failure)(nil), "2"}, []any{update.Roll, update.Failure, update.Target.Template.Version})
	ids, err := s.client.UpdateIDs(ctx, group.GroupRef)
	check(t, err)
	equal(t, "listed", true, slices.Contains(ids, id))
	s.awaitGroup(t, "the group reports its target", func(g *aws.NodeGroup) bool { return g.Launch == to })
}

func (s suite) scalingGroup(t *testing.T, group *aws.NodeGroup) {
	t.Helper()
	ctx := t.Context()
	check(t, s.client.TagScalingGroup(ctx, group.ScalingGroup, aws.TagChange{Set: map[string]string{"a": "1"}}))
	check(t, s.client.TagScalingGroup(ctx, group.ScalingGroup, aws.TagChange{Remove: []string{"a"}, Set: map[string]string{"b": "2"}}))
	var scaling *aws.ScalingGroup
	s.until(t, "the tags change", func() (bool, error) {
		var err error
		scaling, err = s.client.ScalingGroup(ctx, group.ScalingGroup)
		return scaling != nil && scaling.Tags["a"] == "" && scaling.Tags["b"] == "2", err
	})
	copied, err := s.client.TemplateVersion(ctx, scaling.Template)
	check(t, err)
	if copied == nil || copied.TemplateID == group.Template.ID || copied.InstanceTags["revision"] != "two" {
		t.Errorf("it launches %+v, want EKS's copy of version two with its instance tags", copied)
	}
	instances, err := s.client.Instances(ctx, map[string]string{"eks:nodegroup-name": s.name})
	check(t, err)
	equal(t, "instances", 0, len(instances))
}

// instances asks only for one that does not exist, since the suite launches none.
func (s suite) instances(t *testing.T) {
	const absent = "i-00000000000000000"
	t.Run("Console", func(t *testing.T) {
		s.skipGap(t)
		_, err := s.client.ConsoleOutput(t.Context(), absent)
		equal(t, "an absent instance is not found", true, aws.IsNotFound(err))
	})
	t.Run("Remove", func(t *testing.T) {
		s.skipGap(t)
		equal(t, "code", "ValidationError", aws.Code(s.client.RemoveInstance(t.Context(), absent)))
	})
}
