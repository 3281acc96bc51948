package runner

import (
	"fmt"
	"maps"

	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/runtime"
)

// field returns the value at a path, or nil.
func field(s *structpb.Struct, path ...string) *structpb.Value {
	value := structpb.NewStructValue(s)
	for _, name := range path {
		value = value.GetStructValue().GetFields()[name]
	}
	return value
}

// text returns the string at a path, or nothing.
func text(s *structpb.Struct, path ...string) string {
	return field(s, path...).GetStringValue()
}

func decode(s *structpb.Struct, into any) error {
	object := mapWithout(s, "metadata")
	object["metadata"] = mapWithout(field(s, "metadata").GetStructValue(), "managedFields") // They outweigh the rest.
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, into); err != nil {
		return fmt.Errorf("cannot read %s %s: %w", text(s, "kind"), text(s, "metadata", "name"), err)
	}
	return nil
}

func mapWithout(s *structpb.Struct, name string) map[string]any {
	fields := maps.Clone(s.GetFields())
	delete(fields, name)
	return (&structpb.Struct{Fields: fields}).AsMap()
}

func encode(from any) (*structpb.Struct, error) {
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(from)
	if err != nil {
		return nil, fmt.Errorf("cannot write %T: %w", from, err)
	}
	s, err := structpb.NewStruct(object)
	if err != nil {
		return nil, fmt.Errorf("cannot write %T: %w", from, err)
	}
	return s, nil
}
