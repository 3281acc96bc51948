package aws

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/machine"
)

// versionsPerCall is the most that EC2 lists, or deletes, at once.
const versionsPerCall = 200

// A Template is a launch template.
type Template struct {
	ID   string
	Tags map[string]string
	// Default and Latest are the numbers of those versions.
	Default, Latest int64
}

// A TemplateRef is one version of a launch template.
type TemplateRef struct {
	ID string
	// Version is a number, or in an Auto Scaling group perhaps $Latest or $Default.
	Version string
}

// Number returns the version's number, or 0 if it is not pinned to one.
func (r TemplateRef) Number() int64 {
	n, _ := strconv.ParseInt(r.Version, 10, 64)
	return n
}

// A TemplateVersion is what we read of a version.
type TemplateVersion struct {
	TemplateID   string
	TemplateName string
	Number       int64
	Default      bool
	Description  string
	ImageID      string
	InstanceTags map[string]string
	Created      time.Time
	// EFACards are the network cards that have an adapter.
	EFACards []int32
}

// Ref returns a reference to the version.
func (v TemplateVersion) Ref() TemplateRef {
	return TemplateRef{ID: v.TemplateID, Version: strconv.FormatInt(v.Number, 10)}
}

// A NewVersion is a version to create.
type NewVersion struct {
	Description  string
	Machine      mr.Machine
	UserData     []byte
	InstanceTags map[string]string
	// EFACards are the network cards that get an adapter, if those are known.
	EFACards []int32
}

// Template returns the template of a name, or nil if there is none.
func (c *Client) Template(ctx context.Context, name string) (*Template, error) {
	out, err := c.ec2.DescribeLaunchTemplates(ctx, &ec2.DescribeLaunchTemplatesInput{LaunchTemplateNames: []string{name}})
	if err != nil || len(out.LaunchTemplates) == 0 {
		return nil, unlessNotFound(err)
	}
	return fromTemplate(out.LaunchTemplates[0]), nil
}

func fromTemplate(t types.LaunchTemplate) *Template {
	return &Template{
		ID: awssdk.ToString(t.LaunchTemplateId), Tags: fromEC2Tags(t.Tags),
		Default: awssdk.ToInt64(t.DefaultVersionNumber), Latest: awssdk.ToInt64(t.LatestVersionNumber),
	}
}

// TemplateVersions returns all versions of the template of a name, oldest first.
// There are none only if there is no such template.
func (c *Client) TemplateVersions(ctx context.Context, name string) ([]TemplateVersion, error) {
	var versions []TemplateVersion
	pages := ec2.NewDescribeLaunchTemplateVersionsPaginator(c.ec2, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateName: &name, MaxResults: new(int32(versionsPerCall)),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, unlessNotFound(err)
		}
		for _, v := range page.LaunchTemplateVersions {
			versions = append(versions, fromVersion(v))
		}
	}
	slices.SortFunc(versions, func(a, b TemplateVersion) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(versions, func(a, b TemplateVersion) bool { return a.Number == b.Number }), nil
}

// TemplateVersion returns one version of any template, or nil if there is none.
func (c *Client) TemplateVersion(ctx context.Context, ref TemplateRef) (*TemplateVersion, error) {
	out, err := c.ec2.DescribeLaunchTemplateVersions(ctx, &ec2.DescribeLaunchTemplateVersionsInput{
		LaunchTemplateId: &ref.ID, Versions: []string{cmp.Or(ref.Version, "$Default")},
	})
	if err != nil || len(out.LaunchTemplateVersions) == 0 {
		return nil, unlessNotFound(err)
	}
	return new(fromVersion(out.LaunchTemplateVersions[0])), nil
}

func fromVersion(v types.LaunchTemplateVersion) TemplateVersion {
	version := TemplateVersion{
		TemplateID: awssdk.ToString(v.LaunchTemplateId), Number: awssdk.ToInt64(v.VersionNumber),
		TemplateName: awssdk.ToString(v.LaunchTemplateName), Created: awssdk.ToTime(v.CreateTime),
		Default: awssdk.ToBool(v.DefaultVersion), Description: awssdk.ToString(v.VersionDescription),
	}
	if data := v.LaunchTemplateData; data != nil {
		version.ImageID = awssdk.ToString(data.ImageId)
		for _, nic := range data.NetworkInterfaces {
			if kind := awssdk.ToString(nic.InterfaceType); kind == machine.EFA || kind == machine.EFAOnly {
				version.EFACards = append(version.EFACards, awssdk.ToInt32(nic.NetworkCardIndex))
			}
		}
		for _, spec := range data.TagSpecifications {
			if spec.ResourceType == types.ResourceTypeInstance {
				version.InstanceTags = fromEC2Tags(spec.Tags)
			}
		}
	}
	return version
}

// CreateTemplate creates a template with its first version, and returns its ID.
func (c *Client) CreateTemplate(ctx context.Context, name string, tags map[string]string, first NewVersion) (string, error) {
	out, err := c.ec2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: &name, VersionDescription: &first.Description, LaunchTemplateData: templateData(first),
		TagSpecifications: []types.TagSpecification{{ResourceType: types.ResourceTypeLaunchTemplate, Tags: toEC2Tags(tags)}},
	})
	if err != nil {
		return "", err
	}
	return awssdk.ToString(out.LaunchTemplate.LaunchTemplateId), nil
}

// CreateTemplateVersion creates a version that inherits nothing, and returns its number.
func (c *Client) CreateTemplateVersion(ctx context.Context, id string, v NewVersion) (int64, error) {
	out, err := c.ec2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateId: &id, VersionDescription: &v.Description, LaunchTemplateData: templateData(v),
	})
	if err != nil {
		return 0, err
	}
	return awssdk.ToInt64(out.LaunchTemplateVersion.VersionNumber), nil
}

// SetDefaultVersion moves the default, which cannot be deleted.
func (c *Client) SetDefaultVersion(ctx context.Context, ref TemplateRef) error {
	_, err := c.ec2.ModifyLaunchTemplate(ctx, &ec2.ModifyLaunchTemplateInput{LaunchTemplateId: &ref.ID, DefaultVersion: &ref.Version})
	return err
}

// ErrPartlyDeleted says that EC2 accepted a deletion, but kept some versions.
var ErrPartlyDeleted = errors.New("EC2 kept a version")

// DeleteTemplateVersions deletes versions. One that is already gone is no error.
func (c *Client) DeleteTemplateVersions(ctx context.Context, id string, numbers []int64) error {
	for batch := range slices.Chunk(numbers, versionsPerCall) {
		in := &ec2.DeleteLaunchTemplateVersionsInput{LaunchTemplateId: &id}
		for _, n := range batch {
			in.Versions = append(in.Versions, strconv.FormatInt(n, 10))
		}
		out, err := c.ec2.DeleteLaunchTemplateVersions(ctx, in)
		if err != nil {
			return err
		}
		for _, failed := range out.UnsuccessfullyDeletedLaunchTemplateVersions {
			if why := cmp.Or(failed.ResponseError, &types.ResponseError{}); why.Code != types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist {
				return fmt.Errorf("%w, number %d: %s: %s", ErrPartlyDeleted, awssdk.ToInt64(failed.VersionNumber), why.Code, awssdk.ToString(why.Message))
			}
		}
	}
	return nil
}

// DeleteTemplate deletes a template with all of its versions, if it exists.
func (c *Client) DeleteTemplate(ctx context.Context, id string) error {
	_, err := c.ec2.DeleteLaunchTemplate(ctx, &ec2.DeleteLaunchTemplateInput{LaunchTemplateId: &id})
	return unlessNotFound(err)
}

// An Instance is an EC2 instance that may yet boot, or boot again.
type Instance struct {
	ID   string
	Tags map[string]string
}

// Instances returns the instances that have some tags, and are not terminating.
func (c *Client) Instances(ctx context.Context, tags map[string]string) ([]Instance, error) {
	filters := []types.Filter{{Name: new("instance-state-name"), Values: []string{"pending", "running", "stopping", "stopped"}}}
	for _, tag := range toEC2Tags(tags) {
		filters = append(filters, types.Filter{Name: new("tag:" + *tag.Key), Values: []string{*tag.Value}})
	}
	var instances []Instance
	pages := ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{Filters: filters, MaxResults: new(int32(1000))})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		for _, reservation := range page.Reservations {
			for _, i := range reservation.Instances {
				instances = append(instances, Instance{ID: awssdk.ToString(i.InstanceId), Tags: fromEC2Tags(i.Tags)})
			}
		}
	}
	return instances, nil
}
