package contract

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
)

// publish uploads the payloads of both revisions, and returns the ID of a template that has their versions.
func (s *suite) publish(ctx context.Context) (id string, err error) {
	p := s.Identity()
	for i := range s.revisions {
		if s.revisions[i], err = s.render(i + 1); err != nil {
			return "", err
		}
		if err := s.client.PutObject(ctx, p.Storage, aws.Upload{Key: p.Key(s.revisions[i].id), Owner: p.Owner(), Body: s.revisions[i].payload}); err != nil {
			return "", err
		}
	}
	return s.twoVersions(ctx, p.Template(), s.revisions[0].version, s.revisions[1].version)
}

func (s *suite) createGroup(ctx context.Context) error {
	id, err := s.publish(ctx)
	if err != nil {
		return err
	}
	p, g := s.Identity(), s.revisions[0].group
	spec := aws.GroupSpec{
		GroupRef: aws.GroupRef{Cluster: p.Cluster, Name: p.Group(g.GroupShape)}, Shape: g.GroupShape,
		Launch: aws.Launch{Template: aws.TemplateRef{ID: id, Version: "1"}, KubernetesVersion: s.status.Cluster.Version},
		Size:   aws.Size{Max: 1, Desired: 1}, Pace: g.Target.Pace, Labels: map[string]string{oldTag: "1"}, Taints: g.Target.Taints, Tags: s.tags(),
	}
	if _, err := s.client.CreateNodeGroup(ctx, spec); err != nil {
		return err
	}
	_, err = s.client.CreateNodeGroup(ctx, spec)
	if err := refused("a second creation", err, aws.IsAlreadyExists); err != nil {
		return err
	}
	if s.group, err = s.active(ctx, spec.GroupRef, workPatience, func(*aws.NodeGroup) error { return nil }); err != nil {
		return err
	}
	got := s.group
	spec.Release = got.Release // EKS chose it.
	names, err := s.client.NodeGroupNames(ctx, p.Cluster)
	return errors.Join(
		equal("the group", []any{spec.Shape, spec.Launch, spec.Size, spec.Labels, spec.Taints}, []any{got.Shape, got.Launch, got.Size, got.Labels, got.Taints}, nil),
		equal("whether it is listed", true, slices.Contains(names, spec.Name), err))
}

// active waits until a group is active, and is as wanted.
func (s *suite) active(ctx context.Context, ref aws.GroupRef, patience time.Duration, wanted func(*aws.NodeGroup) error) (group *aws.NodeGroup, err error) {
	err = until(ctx, patience, func() (err error) {
		switch group, err = s.client.NodeGroup(ctx, ref); {
		case err != nil:
			return err
		case group == nil:
			return errors.New("there is no such node group")
		case group.State == mr.StateCreateFailed || group.State == mr.StateDegraded:
			return finalError{fmt.Errorf("the node group is %s: %s", group.State, s.explain(ctx, group.Issues...))}
		}
		return cmp.Or(equal("the state", mr.StateActive, group.State, nil), wanted(group))
	})
	return group, err
}

// explain adds to EKS's words the step at which a boot failed. Nothing else of a console is shown.
func (s *suite) explain(ctx context.Context, failures ...api.Failure) string {
	var reasons []string
	for _, f := range failures {
		reasons = append(reasons, f.Code+": "+f.Message)
		for _, id := range f.ResourceIDs {
			console, _ := s.client.ConsoleOutput(ctx, id) // Not every resource is an instance.
			if step, found := marker.Find(console); found {
				reasons = append(reasons, fmt.Sprintf("on %s, %s", id, step))
			}
		}
	}
	return strings.Join(reasons, "; ")
}

// onlyInstance waits until the pool has one instance, of a revision, and returns its ID.
func (s *suite) onlyInstance(ctx context.Context, r revision) (id string, err error) {
	p := s.Identity()
	err = until(ctx, readPatience, func() error {
		instances, err := s.client.Instances(ctx, p.Tags(nil))
		var revisions []string
		for _, i := range instances {
			info, _ := p.ParseInstanceTags(i.Tags)
			id, revisions = i.ID, append(revisions, info.Revision)
		}
		return equal("the instances' revisions", []string{r.id}, revisions, err)
	})
	return id, err
}

func (s *suite) console(ctx context.Context) error {
	id, err := s.onlyInstance(ctx, s.revisions[0])
	if err != nil {
		return err
	}
	return until(ctx, stepPatience, func() error {
		console, err := s.client.ConsoleOutput(ctx, id)
		if err == nil && !strings.Contains(console, greeting(1)) {
			return fmt.Errorf("the console of %s has %d bytes, and not the line %q", id, len(console), greeting(1))
		}
		return err
	})
}

func (s *suite) atRest(ctx context.Context) error {
	var times [2]time.Time
	for i := range times {
		if err := sleep(ctx, 2*s.Settle); err != nil {
			return err
		}
		group, err := s.active(ctx, s.group.GroupRef, readPatience, func(*aws.NodeGroup) error { return nil })
		if err != nil {
			return err
		}
		times[i] = group.Modified
	}
	return equal("modifiedAt", times[0], times[1], nil)
}

func (s *suite) configure(ctx context.Context) error {
	change := aws.ConfigChange{Max: new(int32(2)), SetLabels: map[string]string{newTag: "2"}, RemoveLabels: []string{oldTag}, RemoveTaints: []api.Taint{passing}}
	if err := whenIdle(ctx, func() error { return s.client.ConfigureNodeGroup(ctx, s.group.GroupRef, change) }); err != nil {
		return err
	}
	_, err := s.active(ctx, s.group.GroupRef, stepPatience, func(g *aws.NodeGroup) error {
		return equal("size, labels and taints", []any{aws.Size{Max: 2, Desired: 1}, change.SetLabels, []api.Taint{keepOff}}, []any{g.Size, g.Labels, g.Taints}, nil)
	})
	return err
}

func (s *suite) tagGroup(ctx context.Context) error {
	if err := s.client.TagNodeGroup(ctx, s.group.ARN, retag); err != nil {
		return err
	}
	return s.shows(ctx, func() error {
		group, err := s.client.NodeGroup(ctx, s.group.GroupRef)
		if err := equal("whether it exists", true, group != nil, err); err != nil {
			return err
		}
		return retagged(group.Tags)
	})
}

func (s *suite) scalingGroup(ctx context.Context) (*aws.ScalingGroup, error) {
	scaling, err := s.client.ScalingGroup(ctx, s.group.ScalingGroup)
	return scaling, equal("whether the Auto Scaling group exists", true, scaling != nil, err)
}

// tagScalingGroup also sets the tag by which the policy allows a shrink.
func (s *suite) tagScalingGroup(ctx context.Context) error {
	tags := s.Identity().Tags(map[string]string{oldTag: "1"})
	for _, change := range []aws.TagChange{{Set: tags}, retag} {
		if err := s.client.TagScalingGroup(ctx, s.group.ScalingGroup, change); err != nil {
			return err
		}
	}
	return s.shows(ctx, func() error {
		scaling, err := s.scalingGroup(ctx)
		if err != nil {
			return err
		}
		listed := s.client.ScalingGroups(ctx, s.Identity().Cluster, 0).Items[scaling.Name]
		return equal("the listed group", scaling, listed, retagged(scaling.Tags))
	})
}

// olderVersion asks for no node, in case EKS accepts.
func (s *suite) olderVersion(ctx context.Context) error {
	spec := s.group.GroupSpec
	spec.Name, spec.Size, spec.Tags = s.Identity().Twin(spec.Shape, "older"), aws.Size{Max: 1}, s.tags()
	spec.KubernetesVersion, spec.Release = ami.Supported(s.status.Cluster.Version)[1], ""
	_, err := s.client.CreateNodeGroup(ctx, spec)
	return refused("a group at "+spec.KubernetesVersion, err, func(err error) bool {
		return aws.Code(err) == "InvalidParameterException" && strings.Contains(strings.ToLower(aws.Message(err)), "version")
	})
}
