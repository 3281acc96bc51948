package awssim

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
)

const (
	maxTags = 50

	invalidValue = "InvalidParameterValue"
)

func length(s string) int { return utf8.RuneCountInString(s) }

// checkTags applies the limits that all services share to a resource's whole set of tags.
func checkTags(code string, tags map[string]string) error {
	if len(tags) > maxTags {
		return badRequest(code, "A resource can have at most %d tags.", maxTags)
	}
	for _, key := range sortedKeys(tags) {
		switch {
		case key == "" || length(key) > 128:
			return badRequest(code, "Tag keys must have 1 to 128 characters.")
		case length(tags[key]) > 256:
			return badRequest(code, "The value of tag %s has more than 256 characters.", key)
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			return badRequest(code, "Tag keys starting with 'aws:' are reserved for internal use.")
		}
	}
	return nil
}

func tagMap(tags []ec2types.Tag) map[string]string {
	m := make(map[string]string, len(tags))
	for _, tag := range tags {
		m[value(tag.Key)] = value(tag.Value)
	}
	return m
}

func checkTagList(tags []ec2types.Tag) error {
	m := tagMap(tags)
	if len(m) < len(tags) {
		return badRequest(invalidValue, "Duplicate tag key specified.")
	}
	return checkTags(invalidValue, m)
}

func (s *Sim) tagList(tags map[string]string) []ec2types.Tag {
	var list []ec2types.Tag
	for _, key := range shuffled(s, sortedKeys(tags)) {
		list = append(list, ec2types.Tag{Key: &key, Value: new(tags[key])})
	}
	return list
}

func (r *request) createTags(in *ec2.CreateTagsInput) (*ec2.CreateTagsOutput, error) {
	if err := checkTagList(in.Tags); err != nil {
		return nil, err
	}
	return &ec2.CreateTagsOutput{}, r.retagTemplates(in.Resources, func(tags map[string]string) map[string]string {
		return merged(tags, tagMap(in.Tags))
	})
}

func (r *request) deleteTags(in *ec2.DeleteTagsInput) (*ec2.DeleteTagsOutput, error) {
	return &ec2.DeleteTagsOutput{}, r.retagTemplates(in.Resources, func(tags map[string]string) map[string]string {
		// Naming no tag deletes them all, and naming a value deletes only a tag that has it.
		if len(in.Tags) == 0 {
			return nil
		}
		tags = merged(tags)
		for _, tag := range in.Tags {
			if key := value(tag.Key); tag.Value == nil || *tag.Value == tags[key] {
				delete(tags, key)
			}
		}
		return tags
	})
}

func (r *request) retagTemplates(ids []string, change func(map[string]string) map[string]string) error {
	for _, id := range ids {
		if !strings.HasPrefix(id, "lt-") {
			return notSimulated("tagging " + id)
		}
		t, err := r.templateToChange(&id, nil)
		if err != nil {
			return err
		}
		tags := change(t.tags)
		if err := checkTags("TagLimitExceeded", tags); err != nil {
			return err
		}
		t.tags = tags
		r.saveTemplate(t)
	}
	return nil
}

// A filter keeps the resources that have one of some values.
type filter struct {
	name   string
	values []string
}

type filters []filter

// ec2Filters accepts the filters on tags, and those named.
func ec2Filters(given []ec2types.Filter, names ...string) (filters, error) {
	var all filters
	for _, f := range given {
		all = append(all, filter{value(f.Name), f.Values})
	}
	return all, all.check(names)
}

func (all filters) check(names []string) error {
	for _, f := range all {
		if !strings.HasPrefix(f.name, "tag:") && f.name != "tag-key" && !slices.Contains(names, f.name) {
			return notSimulated("the filter " + f.name)
		}
		if len(f.values) == 0 || len(f.values) > 200 {
			return badRequest(invalidValue, "The filter %s must have 1 to 200 values.", f.name)
		}
	}
	return nil
}

// match reports whether a resource passes. attribute gives what is not a tag.
func (all filters) match(tags map[string]string, attribute func(name string) string) bool {
	for _, f := range all {
		var passes bool
		switch key, isTag := strings.CutPrefix(f.name, "tag:"); {
		case isTag:
			text, ok := tags[key]
			passes = ok && f.accepts(text)
		case f.name == "tag-key":
			passes = slices.ContainsFunc(sortedKeys(tags), f.accepts)
		default:
			passes = f.accepts(attribute(f.name))
		}
		if !passes {
			return false
		}
	}
	return true
}

func (f filter) accepts(text string) bool {
	return slices.ContainsFunc(f.values, func(pattern string) bool { return wildcard(pattern, text) })
}

// wildcard matches as EC2 does: unlike in path.Match, a star crosses slashes.
func wildcard(pattern, text string) bool {
	for ; pattern != ""; pattern, text = pattern[1:], text[1:] {
		if pattern[0] == '*' {
			return wildcard(pattern[1:], text) || text != "" && wildcard(pattern, text[1:])
		}
		if text == "" || pattern[0] != '?' && pattern[0] != text[0] {
			return false
		}
	}
	return text == ""
}
