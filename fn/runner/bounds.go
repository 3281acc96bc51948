package runner

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"google.golang.org/protobuf/types/known/structpb"

	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// endless is a quantity that would take minutes to parse.
var endless = regexp.MustCompile(`[eE][-+]?[0-9]{3}|^.{64}`)

// dropOutOfBounds takes from a spec the numbers that decoding would wrap or hang on.
// The schema refuses most, but not in an object that was stored under an earlier one.
func dropOutOfBounds(value *structpb.Value, path string) (faults pool.Faults) {
	for i, item := range value.GetListValue().GetValues() {
		if item.GetStructValue() != nil {
			faults = append(faults, dropOutOfBounds(item, fmt.Sprintf("%s[%d]", path, i))...)
		}
	}
	fields := value.GetStructValue().GetFields()
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		switch child := fields[key]; {
		case key == "config" || key == "labels" || key == "tags" || key == "crossplane":
		case key == "size" && endless.MatchString(child.GetStringValue()), key != "size" && math.Abs(child.GetNumberValue()) > math.MaxInt32:
			faults.Add(path+"."+key, "is far out of range: correct it")
			delete(fields, key)
		default:
			faults = append(faults, dropOutOfBounds(child, path+"."+key)...)
		}
	}
	return faults
}
