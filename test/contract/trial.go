package contract

import (
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/cli/preview"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// Namespace starts, or is part of, the name of all that a trial creates.
const Namespace = "nodepool-contract"

// A Trial is one run of the checks.
type Trial struct {
	// ID tells what it creates from that of other trials.
	ID string
	// Class is one that ClassLike returned.
	Class        *api.NodePoolClass
	InstanceType string
	// Settle is the provider's flag.
	Settle time.Duration
	// Gaps names the checks that an imitation of AWS cannot pass, with the reason. Where
	// those read facts, the class's status stands in.
	Gaps map[string]string
}

// ClassLike returns a class with what nodes need to start in the first subnet of another, and no rules for pools.
func ClassLike(class *api.NodePoolClass) *api.NodePoolClass {
	from := class.Spec.DeepCopy()
	return &api.NodePoolClass{ObjectMeta: metav1.ObjectMeta{Name: class.Name}, Spec: api.NodePoolClassSpec{
		Region: from.Region, ClusterName: from.ClusterName, NodeRoleARN: from.NodeRoleARN, Storage: from.Storage,
		SubnetIDs: from.SubnetIDs[:1], SecurityGroupIDs: from.SecurityGroupIDs, AttachClusterSecurityGroup: from.AttachClusterSecurityGroup,
		Node: from.Node, Tags: from.Tags,
		// The policy allows a drained shrink only with this. Nothing signs in to the cluster.
		ClusterAccess: &api.ClusterAccess{Source: api.AccessEKS},
		Policy:        api.Policy{Allow: []api.Capability{api.AllowScripts}},
	}}
}

// Identity is that of the trial's pool.
func (t Trial) Identity() naming.Identity { return naming.InClass(&t.Class.Spec, Namespace, t.ID) }

// Templates names the pool's launch template, and one that nothing launches.
func (t Trial) Templates() (pool, scratch string) {
	other := t.Identity()
	other.Name += "-scratch"
	return t.Identity().Template(), other.Template()
}

var (
	// keepOff keeps workloads from the nodes. passing is there to be removed.
	keepOff = api.Taint{Key: Namespace, Value: "true", Effect: "NoSchedule"}
	passing = api.Taint{Key: Namespace + "-passing", Value: "true", Effect: "NoSchedule"}
)

// greeting is what a node of a revision writes to its console, once it has its payload from S3.
func greeting(number int) string { return fmt.Sprintf("%s booted revision %d", Namespace, number) }

// withPool returns the class, with some facts, and the pool at its first or second revision.
func (t Trial) withPool(status api.NodePoolClassStatus, number int) (*manifest.Set, *api.NodePool) {
	script := fmt.Sprintf("#!/bin/bash\necho %q >/dev/console\n", greeting(number))
	p := &api.NodePool{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: t.ID}}
	p.Spec.ClassName, p.Spec.InstanceTypes, p.Spec.Size = t.Class.Name, []string{t.InstanceType}, api.Size{Max: 1}
	p.Spec.Taints = []api.Taint{keepOff, passing}
	p.Spec.Node.Scripts = []api.Script{{Name: Namespace, Source: api.Source{Content: &script}}}
	p.Spec.UserData.Storage = api.StorageS3

	class, set := t.Class.DeepCopy(), &manifest.Set{}
	class.Status = status
	set.AddClass(class)
	set.AddPool(p)
	return set, p
}

// Validate says, without AWS, whether the class can have the trial's pool.
func (t Trial) Validate() error {
	set, _ := t.withPool(t.Class.Status, 1)
	return asError(preview.Validate(set))
}

func asError(f preview.Findings) error {
	var errs []error
	for _, problem := range f.Errors {
		errs = append(errs, errors.New(problem.String()))
	}
	return errors.Join(errs...)
}

// A revision is what the function makes of the pool.
type revision struct {
	id      string
	payload []byte
	version aws.NewVersion
	group   mr.NodeGroupParameters
}

func (s *suite) render(number int) (revision, error) {
	rendered, findings := preview.Render(s.withPool(s.status, number))
	if err := asError(findings); err != nil {
		return revision{}, err
	}
	template := rendered.Resources.Template.Spec.ForProvider
	desired := template.Desired
	return revision{
		id: desired.Revision, payload: rendered.UserData.Payload, group: rendered.Resources.Groups[0].Spec.ForProvider,
		version: aws.NewVersion{
			Description: naming.Description(desired.RevisionInfo), Machine: desired.Machine, UserData: desired.UserData,
			InstanceTags: s.Identity().InstanceTags(template.Tags, desired.RevisionInfo),
		},
	}, nil
}

// tags are those that the policy asks for, the class's, and one to remove.
func (t Trial) tags() map[string]string {
	tags := t.Identity().Tags(t.Class.Spec.Tags)
	tags[oldTag] = "1"
	return tags
}

const oldTag, newTag = Namespace + "-old", Namespace + "-new"

var retag = aws.TagChange{Remove: []string{oldTag}, Set: map[string]string{newTag: "a=2"}}

func retagged(tags map[string]string) error {
	return equal("the removed tag and the new one", []string{"", retag.Set[newTag]}, []string{tags[oldTag], tags[newTag]}, nil)
}
