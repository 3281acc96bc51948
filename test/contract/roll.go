package contract

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

func (s *suite) roll(ctx context.Context) error {
	ref, to := s.group.GroupRef, s.group.Launch
	to.Template.Version = "2"
	var id string
	err := whenIdle(ctx, func() (err error) {
		id, err = s.client.RollNodeGroup(ctx, ref, to, false)
		return err
	})
	if err != nil {
		return err
	}
	err = until(ctx, workPatience, func() (err error) {
		s.update, err = s.client.Update(ctx, ref, id)
		return equal("whether the update is in progress", false, s.update.Running, err)
	})
	if err != nil {
		return err
	}
	if f := s.update.Failure; f != nil {
		return fmt.Errorf("the update failed: %s", s.explain(ctx, *f))
	}
	ids, err := s.client.UpdateIDs(ctx, ref)
	if err := equal("whether it is listed, and as a version update", true, slices.Contains(ids, id) && s.update.Roll, err); err != nil {
		return err
	}
	if _, err := s.active(ctx, ref, readPatience, func(g *aws.NodeGroup) error { return equal("what the group reports", to, g.Launch, nil) }); err != nil {
		return err
	}
	_, err = s.onlyInstance(ctx, s.revisions[1])
	return err
}

func (s *suite) rollTarget(context.Context) error {
	return equal("the version in its params", "2", s.update.Target.Template.Version, nil)
}

func (s *suite) rollTime(ctx context.Context) error {
	_, err := s.active(ctx, s.group.GroupRef, readPatience, func(g *aws.NodeGroup) error {
		if g.Modified.Before(s.update.Created) {
			return fmt.Errorf("it is %s, and the update began at %s", g.Modified, s.update.Created)
		}
		return nil
	})
	return err
}

func (s *suite) copy(ctx context.Context) error {
	return until(ctx, readPatience, func() error {
		scaling, err := s.scalingGroup(ctx)
		if err != nil {
			return err
		}
		copied, err := s.client.TemplateVersion(ctx, scaling.Template)
		if err := equal("whether what the Auto Scaling group launches exists", true, copied != nil, err); err != nil {
			return err
		}
		if info, _ := s.Identity().ParseInstanceTags(copied.InstanceTags); info.Revision != s.revisions[1].id || !strings.HasPrefix(copied.TemplateName, "eks-") {
			return fmt.Errorf("the Auto Scaling group launches %s, with the instance tags %v", copied.TemplateName, copied.InstanceTags)
		}
		return nil
	})
}

func (s *suite) shrink(ctx context.Context) error {
	id, err := s.onlyInstance(ctx, s.revisions[1])
	if err != nil {
		return err
	}
	if err := s.client.RemoveInstance(ctx, id); err != nil {
		return err
	}
	_, err = s.active(ctx, s.group.GroupRef, stepPatience, func(g *aws.NodeGroup) error {
		scaling, err := s.scalingGroup(ctx)
		if err != nil {
			return err
		}
		return equal("the size in EKS, the size in Auto Scaling, and its instances", []int{0, 0, 0}, []int{int(g.Size.Desired), int(scaling.Desired), len(scaling.Instances)}, nil)
	})
	return err
}
