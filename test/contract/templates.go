package contract

import (
	"context"
	"errors"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

const maxUserData = 16 << 10

func scratchVersion(description string) aws.NewVersion {
	return aws.NewVersion{
		Description: description, InstanceTags: map[string]string{"revision": description},
		Machine: mr.Machine{Metadata: mr.Metadata{HopLimit: 1}, Disks: []mr.Disk{{DeviceName: "/dev/xvda", Type: "gp3", SizeGiB: 20, Encrypted: true}}},
	}
}

// twoVersions creates a template, and waits until it shows with both versions.
func (s *suite) twoVersions(ctx context.Context, name string, first, second aws.NewVersion) (string, error) {
	id, err := s.client.CreateTemplate(ctx, name, s.tags(), first)
	if err != nil {
		return "", err
	}
	err = retry(ctx, readPatience, aws.IsNotFound, func() error {
		_, err := s.client.CreateTemplateVersion(ctx, id, second)
		return err
	})
	if err != nil {
		return "", err
	}
	return id, s.shows(ctx, func() error {
		versions, err := s.client.TemplateVersions(ctx, name)
		return equal("the count of versions", 2, len(versions), err)
	})
}

func (s *suite) createTemplate(ctx context.Context) error {
	_, name := s.Templates()
	absent, err := s.client.Template(ctx, name)
	if err := equal("a missing template", nil, absent, err); err != nil {
		return err
	}
	second := scratchVersion("two")
	if s.scratchID, err = s.twoVersions(ctx, name, scratchVersion("one"), second); err != nil {
		return err
	}
	_, err = s.client.CreateTemplate(ctx, name, s.tags(), scratchVersion("one"))
	if err := refused("a second creation", err, aws.IsAlreadyExists); err != nil {
		return err
	}
	want := &aws.TemplateVersion{TemplateID: s.scratchID, TemplateName: name, Number: 2, Description: second.Description, InstanceTags: second.InstanceTags}
	return s.shows(ctx, func() error {
		got, err := s.client.TemplateVersion(ctx, want.Ref())
		if got != nil && !got.Created.IsZero() {
			want.Created = got.Created
		}
		return equal("the version", want, got, err)
	})
}

func (s *suite) tagTemplate(ctx context.Context) error {
	if err := s.client.TagTemplate(ctx, s.scratchID, retag); err != nil {
		return err
	}
	_, name := s.Templates()
	return s.shows(ctx, func() error {
		got, err := s.client.Template(ctx, name)
		if err := equal("whether it exists", true, got != nil, err); err != nil {
			return err
		}
		listed := s.client.Templates(ctx, s.Identity().Cluster, 0).Items[name]
		return equal("the listed template", got, listed, retagged(got.Tags))
	})
}

func (s *suite) userDataLimit(ctx context.Context) error {
	create := func(size int) error {
		v := scratchVersion("large")
		v.UserData = make([]byte, size)
		_, err := s.client.CreateTemplateVersion(ctx, s.scratchID, v)
		return err
	}
	return errors.Join(create(maxUserData), refused("one byte more", create(maxUserData+1), hasCode("InvalidUserData.Malformed")))
}

// deleteVersions also names the version of userDataLimit, and one that never was.
func (s *suite) deleteVersions(ctx context.Context) error {
	err := s.client.DeleteTemplateVersions(ctx, s.scratchID, []int64{1})
	if err := refused("a deletion of the default", err, func(err error) bool { return !aws.IsAccessDenied(err) }); err != nil {
		return err
	}
	if err := s.client.SetDefaultVersion(ctx, aws.TemplateRef{ID: s.scratchID, Version: "2"}); err != nil {
		return err
	}
	if err := until(ctx, readPatience, func() error { return s.client.DeleteTemplateVersions(ctx, s.scratchID, []int64{1, 3, 99}) }); err != nil {
		return err
	}
	_, name := s.Templates()
	return s.shows(ctx, func() error {
		versions, err := s.client.TemplateVersions(ctx, name)
		return equal("whether only the new default is left", true, len(versions) == 1 && versions[0].Default, err)
	})
}

func (s *suite) deleteTemplate(ctx context.Context) error {
	return errors.Join(s.client.DeleteTemplate(ctx, s.scratchID), s.client.DeleteTemplate(ctx, s.scratchID))
}
