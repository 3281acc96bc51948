package contract

import (
	"context"
	"errors"
	"fmt"
	"strings"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

func (s *suite) teardown(ctx context.Context) error { return s.Clean(ctx, s.client) }

// Clean deletes the trial's node groups, and then the templates and objects that
// their nodes need. It finds them by name, so it also serves for a run that was killed.
func (t Trial) Clean(ctx context.Context, client *aws.Client) error {
	// A read must not miss what was created last.
	if err := sleep(ctx, t.Settle); err != nil {
		return err
	}
	if err := t.deleteGroups(ctx, client); err != nil {
		return err
	}
	pool, scratch := t.Templates()
	return errors.Join(deleteTemplate(ctx, client, pool), deleteTemplate(ctx, client, scratch), t.deleteObjects(ctx, client))
}

func (t Trial) deleteGroups(ctx context.Context, client *aws.Client) error {
	p := t.Identity()
	names, err := client.NodeGroupNames(ctx, p.Cluster)
	if err != nil {
		return fmt.Errorf("cannot list node groups: %w", err)
	}
	for _, name := range names {
		if !strings.HasPrefix(name, p.GroupPrefix()) {
			continue
		}
		// EKS may refuse for as long as a roll lasts.
		ref := aws.GroupRef{Cluster: p.Cluster, Name: name}
		err := until(ctx, workPatience, func() error {
			switch group, err := client.NodeGroup(ctx, ref); {
			case group == nil:
				return err
			case group.State == mr.StateDeleting:
				return errors.New("EKS is still deleting it")
			}
			if err := client.DeleteNodeGroup(ctx, ref); err != nil {
				return err
			}
			return errors.New("it is still there")
		})
		if err != nil {
			return fmt.Errorf("cannot delete node group %s: %w", name, err)
		}
	}
	return nil
}

func deleteTemplate(ctx context.Context, client *aws.Client, name string) error {
	found, err := client.Template(ctx, name)
	if found != nil {
		err = client.DeleteTemplate(ctx, found.ID)
	}
	if err != nil {
		return fmt.Errorf("cannot delete launch template %s: %w", name, err)
	}
	return nil
}

func (t Trial) deleteObjects(ctx context.Context, client *aws.Client) error {
	p := t.Identity()
	versions, err := client.ObjectVersions(ctx, p.Storage, p.KeyPrefix())
	if err := errors.Join(err, client.DeleteObjectVersions(ctx, p.Storage, versions)); err != nil {
		return fmt.Errorf("cannot delete s3://%s/%s: %w", p.Storage.Bucket, p.KeyPrefix(), err)
	}
	versions, err = client.ObjectVersions(ctx, p.Storage, p.KeyPrefix())
	return equal("the versions of objects that are left", 0, len(versions), err)
}
