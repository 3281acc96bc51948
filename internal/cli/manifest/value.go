package manifest

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/json"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// A few lines of aliases can stand for endless data.
const (
	maxDepth  = 100
	maxValues = 200_000
)

// A converter turns one object's YAML into plain values, guided by its schema.
// What it complains of, it leaves out.
type converter struct {
	*source

	// secret keeps the file's text out of messages.
	secret bool
	values int
	faults []Problem
}

func (c *converter) faultf(field, format string, args ...any) {
	c.faults = append(c.faults, c.locate(field, fmt.Sprintf(format, args...)))
	c.faulty = append(c.faulty, field)
}

// convert takes anything where s is nil or has no type.
func (c *converter) convert(n *yaml.Node, s *schema.Structural, field string, depth int) any {
	if s == nil {
		s = &schema.Structural{}
	}
	if !c.spend(depth) {
		return nil
	}
	switch n = target(n); {
	case n.Kind == yaml.ScalarNode:
		return c.scalar(n, s, field)
	case n.Kind == yaml.MappingNode && (s.Type == "object" || s.Type == ""):
		return c.mapping(n, s, field, depth)
	case n.Kind == yaml.SequenceNode && (s.Type == "array" || s.Type == ""):
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			at := fmt.Sprintf("%s[%d]", field, i)
			c.lines[at] = item.Line
			items[i] = c.convert(item, s.Items, at, depth+1)
		}
		return items
	}
	c.faultf(field, "must be %s", typeNames[s.Type])
	return nil
}

func (c *converter) spend(depth int) bool {
	if c.values > maxValues {
		return false
	}
	if c.values++; c.values <= maxValues && depth <= maxDepth {
		return true
	}
	c.values = maxValues + 1
	c.faultf("", "is too large or too deep once its aliases are expanded")
	return false
}

var typeNames = map[string]string{
	"object": "a map of fields", "array": "a list", "string": "text",
	"integer": "a whole number", "number": "a number", "boolean": "true or false",
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (c *converter) mapping(n *yaml.Node, s *schema.Structural, parent string, depth int) map[string]any {
	object, written := map[string]any{}, map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, value := target(pair[0]), pair[1]
		if key.Tag == "!!merge" {
			c.merge(object, written, c.merged(value, s, parent, depth), parent)
			continue
		}
		field := strings.TrimPrefix(parent+"."+key.Value, ".")
		c.lines[field] = pair[0].Line
		child, known := property(s, key.Value)
		switch read := resolve(key); {
		case key.Kind != yaml.ScalarNode:
			c.faultf(parent, "has a key that is not text: if this is a template, render it first")
		case written[key.Value] > 0:
			c.faultf(field, "is also set on line %d: keep one", written[key.Value])
		case !known:
			c.unknown(s, parent, key.Value)
		case fmt.Sprint(read) != key.Value:
			c.faultf(field, "kubectl reads this key as %v: put it in quotes", read)
		default:
			object[key.Value] = c.convert(value, child, field, depth+1)
		}
		written[key.Value] = pair[0].Line
	}
	return object
}

// merged returns the fields that "<<" brings. Of several maps, the first wins.
func (c *converter) merged(n *yaml.Node, s *schema.Structural, parent string, depth int) map[string]any {
	sources := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		sources = n.Content
	}
	fields := map[string]any{}
	for _, source := range slices.Backward(sources) {
		object, _ := c.convert(source, s, parent, depth+1).(map[string]any)
		maps.Copy(fields, object)
	}
	return fields
}

func (c *converter) merge(object map[string]any, written map[string]int, fields map[string]any, parent string) {
	for key, value := range fields {
		if written[key] > 0 {
			c.faultf(parent+"."+key, "is set before a << that sets it too, and tools differ on which wins: move the << up")
		}
		object[key] = value
	}
}

func property(s *schema.Structural, name string) (child *schema.Structural, known bool) {
	if p, ok := s.Properties[name]; ok {
		return &p, true
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural, true
	}
	return nil, len(s.Properties) == 0
}

func (c *converter) unknown(s *schema.Structural, parent, name string) {
	join := func(name string) string { return strings.TrimPrefix(parent+"."+name, ".") }
	names := slices.Sorted(maps.Keys(s.Properties))
	if meant := prose.Nearest(name, names); meant != "" {
		c.faultf(join(name), "unknown field: did you mean %q?", meant)
		c.faulty = append(c.faulty, join(meant))
		return
	}
	if c.secret {
		// A badly indented value looks like a field.
		c.lines[parent] = c.lines[join(name)]
		c.faultf(parent, "has an unknown field on this line: check its indentation")
		return
	}
	for _, child := range names {
		if _, ok := s.Properties[child].Properties[name]; ok {
			c.faultf(join(name), "unknown field: did you mean %q?", join(child+"."+name))
			return
		}
	}
	c.faultf(join(name), "unknown field: choose from %s", strings.Join(names, ", "))
}

// quantity leaves out the exponents that would take minutes to parse.
var quantity = regexp.MustCompile(`^[0-9.+]{1,32}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$`)

var leadingZero = regexp.MustCompile(`^[-+]?0[0-9_]+$`)

func (c *converter) scalar(n *yaml.Node, s *schema.Structural, field string) any {
	value := resolve(n)
	_, isText := value.(string)
	whole, isWhole := value.(int64)
	switch {
	case s.XIntOrString && strings.HasSuffix(field, ".size") && isText && !quantity.MatchString(n.Value):
		c.faultf(field, "%s is not a size: write whole gibibytes, like 50Gi", prose.Clip(n.Value, 40))
	case isWhole && s.ValueValidation != nil && s.ValueValidation.Format == "int32" && (whole > math.MaxInt32 || whole < math.MinInt32):
		c.faultf(field, "%d is far out of range: correct it", whole)
	case value == nil || (isText && (s.Type == "string" || s.Type == "")):
		return value
	case s.Type == "string" && c.secret:
		c.faultf(field, "is not read as text: put it in quotes")
	case s.Type == "string":
		c.faultf(field, "%s is read as %v, not as text: put it in quotes, %q", n.Value, describe(value), n.Value)
	case isText && n.Style != 0 && (s.Type == "integer" || s.Type == "boolean"):
		c.faultf(field, "must be %s, without quotes", typeNames[s.Type])
	case s.Type == "object" || s.Type == "array" || isText:
		c.faultf(field, "must be %s", typeNames[s.Type])
	case leadingZero.MatchString(n.Value) && !c.secret:
		c.faultf(field, "%s is read as %v: drop the leading zero, or put it in quotes if it is text", n.Value, describe(value))
	default:
		return value
	}
	return nil
}

func describe(value any) string {
	if _, ok := value.(bool); ok {
		return fmt.Sprint("the boolean ", value)
	}
	return fmt.Sprint("the number ", value)
}

// maybeNotText matches all that YAML 1.1 may read as something other than text.
var maybeNotText = regexp.MustCompile(`^(?i:[-+.0-9][-+.0-9a-z_]*|~|null|y|n|yes|no|on|off|true|false|)$`)

// resolve asks kubectl's own parser what a scalar is. It keeps to YAML 1.1,
// where "no" is false and 0644 is 420.
func resolve(n *yaml.Node) any {
	text := []byte(n.Value)
	switch {
	case n.Style&yaml.TaggedStyle != 0:
		text, _ = yaml.Marshal(&yaml.Node{Kind: yaml.ScalarNode, Style: n.Style, Tag: n.Tag, Value: n.Value})
	case n.Style != 0 || !maybeNotText.Match(text):
		return n.Value
	}
	var wrapped struct {
		Value any `json:"v"`
	}
	encoded, err := kubeyaml.YAMLToJSON(append([]byte("v: "), text...))
	if err != nil || json.Unmarshal(encoded, &wrapped) != nil {
		return n.Value
	}
	return wrapped.Value
}
