package awssim

import (
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

const maxUserData = 16384

// A version is the content of a launch template, which never changes.
type version struct {
	templateID, templateName string
	number                   int64
	description              *string
	created                  time.Time
	data                     ec2types.ResponseLaunchTemplateData
	userData                 []byte
	foreign, deleted         bool
	// source is the user's version, if this is EKS's copy of one.
	source *version

	scanned bool
	refs    []Reference
}

func (v *version) name() string { return strconv.FormatInt(v.number, 10) }

// references returns the objects that the user data names.
func (v *version) references() []Reference {
	if !v.scanned {
		v.refs, v.scanned = References(v.userData), true
	}
	return v.refs
}

func (v *version) instanceTags() map[string]string {
	for _, spec := range v.data.TagSpecifications {
		if spec.ResourceType == ec2types.ResourceTypeInstance {
			return tagMap(spec.Tags)
		}
	}
	return nil
}

func versionNotFound(name string) error {
	return badRequest("InvalidLaunchTemplateId.VersionNotFound", "The launch template version %s does not exist.", name)
}

// newVersion checks what EC2 checks, which is little. Fields that data leaves out come from source.
func (r *request) newVersion(data *ec2types.RequestLaunchTemplateData, description *string, source *version) (*version, error) {
	if data == nil {
		return nil, badRequest("MissingParameter", "The request must contain the parameter LaunchTemplateData.")
	}
	if length(value(description)) > 255 {
		return nil, badRequest(invalidValue, "A version description has at most 255 characters.")
	}
	v := &version{description: description, foreign: r.console}
	// The request's and the response's types differ in name, but their fields do not.
	encoded, err := json.Marshal(data)                                        //nolint:musttag // Only the field names matter.
	if err := firstError(err, json.Unmarshal(encoded, &v.data)); err != nil { //nolint:musttag // As above.
		return nil, badRequest(invalidValue, "%v", err)
	}
	if source != nil {
		own, inherited := reflect.ValueOf(&v.data).Elem(), reflect.ValueOf(source.data)
		for i := range own.NumField() {
			if field := own.Field(i); field.CanSet() && field.IsZero() {
				field.Set(inherited.Field(i))
			}
		}
	}
	if v.userData, err = base64.StdEncoding.DecodeString(value(v.data.UserData)); err != nil {
		return nil, badRequest("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	}
	if len(v.userData) > maxUserData {
		return nil, badRequest("InvalidUserData.Malformed", "User data is limited to %d bytes.", maxUserData)
	}
	return v, checkTemplateData(&v.data)
}

func checkTemplateData(data *ec2types.ResponseLaunchTemplateData) error {
	seen := map[ec2types.ResourceType]bool{}
	for _, spec := range data.TagSpecifications {
		if len(spec.Tags) == 0 || seen[spec.ResourceType] {
			return badRequest(invalidValue, "Resource type '%s' must have one tag specification, with at least one tag.", spec.ResourceType)
		}
		seen[spec.ResourceType] = true
		if err := checkTagList(spec.Tags); err != nil {
			return err
		}
	}
	if hops := valueOr(value(data.MetadataOptions).HttpPutResponseHopLimit, 1); hops < 1 || hops > 64 {
		return badRequest(invalidValue, "The hop limit must be between 1 and 64.")
	}
	if data.ImageId != nil && !strings.HasPrefix(*data.ImageId, "ami-") {
		return badRequest("InvalidAMIID.Malformed", "The image ID '%s' is not valid.", *data.ImageId)
	}
	return nil
}

func (s *Sim) addVersion(t *template, v *version) {
	t.lastNumber++
	v.templateID, v.templateName, v.number, v.created = t.id, t.name, t.lastNumber, s.now
	t.versions = append(slices.Clip(t.versions), v)
	s.saveTemplate(t)
}

func (s *Sim) describeVersion(t *template, v *version) *ec2types.LaunchTemplateVersion {
	data := v.data
	data.SecurityGroupIds = shuffled(s, data.SecurityGroupIds)
	data.TagSpecifications = slices.Clone(data.TagSpecifications)
	for i, spec := range data.TagSpecifications {
		data.TagSpecifications[i].Tags = shuffled(s, spec.Tags)
	}
	return &ec2types.LaunchTemplateVersion{
		LaunchTemplateId: &v.templateID, LaunchTemplateName: &v.templateName, VersionNumber: &v.number,
		VersionDescription: v.description, CreateTime: new(v.created.Truncate(time.Second)),
		DefaultVersion: new(v.number == t.defaultNumber), LaunchTemplateData: &data,
	}
}

func (r *request) createLaunchTemplateVersion(in *ec2.CreateLaunchTemplateVersionInput) (*ec2.CreateLaunchTemplateVersionOutput, error) {
	t, err := r.templateToChange(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	return onceEC2(r, in.ClientToken, func() (*ec2.CreateLaunchTemplateVersionOutput, error) {
		if len(t.versions) >= r.opts.Quotas.VersionsPerTemplate {
			return nil, badRequest("VersionLimitExceeded", "The quota of %d versions is reached.", r.opts.Quotas.VersionsPerTemplate)
		}
		source := t.version(value(in.SourceVersion))
		if source == nil && in.SourceVersion != nil {
			return nil, versionNotFound(*in.SourceVersion)
		}
		v, err := r.newVersion(in.LaunchTemplateData, in.VersionDescription, source)
		if err != nil {
			return nil, err
		}
		r.addVersion(t, v)
		return &ec2.CreateLaunchTemplateVersionOutput{LaunchTemplateVersion: r.describeVersion(t, v)}, nil
	})
}

func (r *request) describeLaunchTemplateVersions(in *ec2.DescribeLaunchTemplateVersionsInput) (*ec2.DescribeLaunchTemplateVersionsOutput, error) {
	r.need(r.Operation, "*")
	if len(in.Filters) > 0 || in.MinVersion != nil || in.MaxVersion != nil {
		return nil, notSimulated("filters and ranges of versions")
	}
	t, err := r.findTemplate(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	var found []*version
	for _, name := range in.Versions {
		v := t.version(name)
		if v == nil {
			return nil, versionNotFound(name)
		}
		if !slices.Contains(found, v) {
			found = append(found, v)
		}
	}
	if len(in.Versions) == 0 {
		found = t.versions
	}
	found, next, err := page(r.Sim, found, (*version).name, pager{in.NextToken, in.MaxResults, 1, 200, invalidValue})
	out := &ec2.DescribeLaunchTemplateVersionsOutput{NextToken: next}
	for _, v := range found {
		out.LaunchTemplateVersions = append(out.LaunchTemplateVersions, *r.describeVersion(t, v))
	}
	return out, err
}

func (r *request) deleteLaunchTemplateVersions(in *ec2.DeleteLaunchTemplateVersionsInput) (*ec2.DeleteLaunchTemplateVersionsOutput, error) {
	t, err := r.templateToChange(in.LaunchTemplateId, in.LaunchTemplateName)
	if err != nil {
		return nil, err
	}
	if len(in.Versions) < 1 || len(in.Versions) > 200 {
		return nil, badRequest(invalidValue, "Between 1 and 200 versions must be given.")
	}
	out := &ec2.DeleteLaunchTemplateVersionsOutput{}
	for _, name := range in.Versions {
		number, _ := strconv.ParseInt(name, 10, 64) // No version is 0.
		if failure := r.deleteVersion(t, number); failure != nil {
			out.UnsuccessfullyDeletedLaunchTemplateVersions = append(out.UnsuccessfullyDeletedLaunchTemplateVersions,
				ec2types.DeleteLaunchTemplateVersionsResponseErrorItem{LaunchTemplateId: &t.id, LaunchTemplateName: &t.name, VersionNumber: &number, ResponseError: failure})
			continue
		}
		out.SuccessfullyDeletedLaunchTemplateVersions = append(out.SuccessfullyDeletedLaunchTemplateVersions,
			ec2types.DeleteLaunchTemplateVersionsResponseSuccessItem{LaunchTemplateId: &t.id, LaunchTemplateName: &t.name, VersionNumber: &number})
	}
	r.saveTemplate(t)
	return out, nil
}

func (r *request) deleteVersion(t *template, number int64) *ec2types.ResponseError {
	const unexpected = ec2types.LaunchTemplateErrorCodeUnexpectedError
	v := t.version(strconv.FormatInt(number, 10))
	switch {
	case v == nil:
		return &ec2types.ResponseError{Code: ec2types.LaunchTemplateErrorCodeLaunchTemplateVersionDoesNotExist, Message: new("The version does not exist.")}
	case number == t.defaultNumber:
		return &ec2types.ResponseError{Code: unexpected, Message: new("The default version cannot be deleted.")}
	case r.protected(v):
		return &ec2types.ResponseError{Code: unexpected, Message: new("The version is in use.")}
	case !r.console && r.chance(r.opts.PartialFailureChance):
		return &ec2types.ResponseError{Code: unexpected, Message: new("An internal error has occurred.")}
	}
	r.touch(v.foreign && !t.foreign, "version "+v.name()+" of launch template "+t.name)
	t.versions = dropped(t.versions, func(other *version) bool { return other == v })
	r.versionDeleted(v)
	return nil
}

func (s *Sim) protected(v *version) bool {
	return s.opts.Behavior.ProtectsVersionsInUse &&
		slices.ContainsFunc(s.groups.allLive(), func(g *group) bool { return g.running.source == v })
}

func (s *Sim) versionDeleted(v *version) {
	v.deleted = true
	if !s.opts.Behavior.DeletedSourceDegrades {
		return
	}
	for _, g := range s.groups.allLive() {
		if g.running.source == v {
			s.degrade(g, ekstypes.NodegroupIssueCodeSourceEc2LaunchTemplateNotFound, "The launch template version of the node group was not found.")
		}
	}
}
