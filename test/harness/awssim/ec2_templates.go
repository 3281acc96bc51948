package awssim

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

var (
	templateName = regexp.MustCompile(`^[a-zA-Z0-9().\-/_]{3,128}$`)
	templateID   = regexp.MustCompile(`^lt-[0-9a-f]{17}$`)
)

type template struct {
	id, name string
	created  time.Time
	tags     map[string]string
	// foreign marks one made by hand, and copied one made by EKS.
	foreign, copied bool

	versions                  []*version
	defaultNumber, lastNumber int64
}

// version finds a version by number, $Latest or $Default, or returns nil.
func (t *template) version(name string) *version {
	number, _ := strconv.ParseInt(name, 10, 64) // No version is 0.
	switch name {
	case "$Latest":
		return t.versions[len(t.versions)-1]
	case "$Default":
		number = t.defaultNumber
	}
	for _, v := range t.versions {
		if v.number == number {
			return v
		}
	}
	return nil
}

func (s *Sim) newTemplate(name string, tags map[string]string) *template {
	return &template{id: s.newID("lt"), name: name, created: s.now, tags: tags, defaultNumber: 1}
}

func (s *Sim) saveTemplate(t *template) {
	s.templates.save(s, t.id, t)
	s.templatesByName.save(s, t.name, t)
}

func (s *Sim) removeTemplate(t *template) {
	for _, v := range t.versions {
		s.versionDeleted(v)
	}
	s.templates.save(s, t.id, nil)
	s.templatesByName.save(s, t.name, nil)
}

func (s *Sim) templateARN(id string) string { return s.arn(EC2, "launch-template/"+id) }

func (s *Sim) describeTemplate(t *template) *ec2types.LaunchTemplate {
	return &ec2types.LaunchTemplate{
		LaunchTemplateId: new(t.id), LaunchTemplateName: new(t.name), CreateTime: new(t.created.Truncate(time.Second)),
		DefaultVersionNumber: new(t.defaultNumber), LatestVersionNumber: &t.version("$Latest").number, Tags: s.tagList(t.tags),
	}
}

// findTemplate returns a copy of a template as the request sees it.
func (r *request) findTemplate(id, name *string) (*template, error) {
	switch {
	case id == nil && name == nil:
		return nil, badRequest("MissingParameter", "A launch template ID or name must be given.")
	case id != nil && name != nil:
		return nil, badRequest("InvalidParameterCombination", "Give the launch template's ID or its name, not both.")
	case name != nil:
		if t := r.templatesByName.at(*name, r.asOf); t != nil {
			return t, nil
		}
		return nil, badRequest("InvalidLaunchTemplateName.NotFoundException", "The specified launch template, with template name %s, does not exist.", *name)
	}
	if t := r.templates.at(*id, r.asOf); t != nil {
		return t, nil
	}
	if !templateID.MatchString(*id) {
		return nil, badRequest("InvalidLaunchTemplateId.Malformed", "The launch template ID %s is not valid.", *id)
	}
	return nil, badRequest("InvalidLaunchTemplateId.NotFound", "The specified launch template, with template ID %s, does not exist.", *id)
}

func (r *request) templateToChange(id, name *string) (*template, error) {
	t, err := r.findTemplate(id, name)
	if err != nil {
		r.need(r.Operation, r.templateARN(valueOr(id, "*")))
		return nil, err
	}
	r.need(r.Operation, r.templateARN(t.id))
	r.touch(t.foreign || t.copied, "launch template "+t.name)
	return r.templates.live(t.id), nil
}

// onceEC2 is once with EC2's rules for a token.
func onceEC2[R any](r *request, clientToken *string, do func() (*R, error)) (*R, error) {
	if len(value(clientToken)) > 128 || len(value(clientToken)) != length(value(clientToken)) {
		return nil, badRequest(invalidValue, "A client token has at most 128 ASCII characters.")
	}
	return once(r, clientToken, "IdempotentParameterMismatch", do)
}

func (r *request) createLaunchTemplate(in *ec2.CreateLaunchTemplateInput) (*ec2.CreateLaunchTemplateOutput, error) {
	r.need(r.Operation, r.templateARN("*"))
	var tags []ec2types.Tag
	for _, spec := range in.TagSpecifications {
		r.need("CreateTags", r.templateARN("*"))
		if spec.ResourceType != ec2types.ResourceTypeLaunchTemplate {
			return nil, badRequest(invalidValue, "'%s' is not a valid taggable resource type for this operation.", spec.ResourceType)
		}
		tags = append(tags, spec.Tags...)
	}
	return onceEC2(r, in.ClientToken, func() (*ec2.CreateLaunchTemplateOutput, error) {
		name := value(in.LaunchTemplateName)
		switch {
		case !templateName.MatchString(name):
			return nil, badRequest("InvalidLaunchTemplateName.MalformedException", "A name has 3 to 128 letters, digits and ( ) . - / _")
		case r.templatesByName.live(name) != nil:
			return nil, badRequest("InvalidLaunchTemplateName.AlreadyExistsException", "Launch template name already in use.")
		case len(r.templates.allLive()) >= r.opts.Quotas.Templates:
			return nil, badRequest("LaunchTemplateLimitExceeded", "The quota of %d launch templates is reached.", r.opts.Quotas.Templates)
		}
		v, err := r.newVersion(in.LaunchTemplateData, in.VersionDescription, nil)
		if err := firstError(err, checkTagList(tags)); err != nil {
			return nil, err
		}
		t := r.newTemplate(name, tagMap(tags))
		t.foreign = r.console
		r.addVersion(t, v)
		return &ec2.CreateLaunchTemplateOutput{LaunchTemplate: r.describeTemplate(t)}, nil
	})
}

func (r *request) modifyLaunchTemplate(in *ec2.ModifyLaunchTemplateInput) (*ec2.ModifyLaunchTemplateOutput, error) {
	t, err := r.templateToChange(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	return onceEC2(r, in.ClientToken, func() (*ec2.ModifyLaunchTemplateOutput, error) {
		name := cmp.Or(value(in.DefaultVersion), "$Default")
		v := t.version(name)
		if v == nil {
			return nil, versionNotFound(name)
		}
		t.defaultNumber = v.number
		r.saveTemplate(t)
		return &ec2.ModifyLaunchTemplateOutput{LaunchTemplate: r.describeTemplate(t)}, nil
	})
}

func (r *request) deleteLaunchTemplate(in *ec2.DeleteLaunchTemplateInput) (*ec2.DeleteLaunchTemplateOutput, error) {
	t, err := r.templateToChange(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(t.versions, r.protected) {
		return nil, badRequest("DependencyViolation", "The launch template %s is in use.", t.id)
	}
	r.removeTemplate(t)
	return &ec2.DeleteLaunchTemplateOutput{LaunchTemplate: r.describeTemplate(t)}, nil
}

func (r *request) describeLaunchTemplates(in *ec2.DescribeLaunchTemplatesInput) (*ec2.DescribeLaunchTemplatesOutput, error) {
	r.need(r.Operation, "*")
	wanted, err := ec2Filters(in.Filters, "launch-template-name")
	if err != nil {
		return nil, err
	}
	found, err := r.namedTemplates(in.LaunchTemplateIds, in.LaunchTemplateNames)
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(t *template) bool {
		return !wanted.match(t.tags, func(string) string { return t.name })
	})
	found, next, err := page(r.Sim, found, func(t *template) string { return t.id }, pager{in.NextToken, in.MaxResults, 1, 200, invalidValue})
	out := &ec2.DescribeLaunchTemplatesOutput{NextToken: next}
	for _, t := range found {
		out.LaunchTemplates = append(out.LaunchTemplates, *r.describeTemplate(t))
	}
	return out, err
}

func (r *request) namedTemplates(ids, names []string) ([]*template, error) {
	if len(ids) > 0 && len(names) > 0 {
		return nil, badRequest("InvalidParameterCombination", "Give launch template IDs or names, not both.")
	}
	if len(ids)+len(names) == 0 {
		return r.templates.allAt(r.asOf), nil
	}
	var found []*template
	for _, key := range slices.Concat(ids, names) {
		id, name := &key, (*string)(nil)
		if len(names) > 0 {
			id, name = nil, &key
		}
		t, err := r.findTemplate(id, name)
		if err != nil {
			return nil, err
		}
		found = append(found, t)
	}
	return found, nil
}
