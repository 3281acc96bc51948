package change

import (
	"reflect"
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

func TestRowsAreComplete(t *testing.T) {
	seen := map[string]bool{"code " + imageNameCode: true, "code " + imageKindCode: true, "code " + classCode: true}
	for _, f := range Fields {
		for kind, key := range map[string]string{"path": f.Path, "code": f.code, "share": f.share.name, "capability": string(f.Capability)} {
			if key != "" && seen[kind+" "+key] {
				t.Errorf("%s: the %s %q is taken", f.Path, kind, key)
			}
			seen[kind+" "+key] = true
		}
		for problem, found := range map[string]bool{
			"its code is not one letter or digit":                      len(f.code) > 1 || !strings.Contains(allCodes, f.code),
			"code and digest go together":                              (f.code == "") != (f.digest == nil),
			"Capability and Uses go together":                          (f.Capability == "") != (f.Uses == nil),
			"the class can default it, so a revision needs its share":  f.fill != nil && f.digest != nil && f.share.values == nil,
			"the class can default it, so a group needs classReshapes": f.fill != nil && f.shape != nil && f.classReshapes == nil,
		} {
			if found {
				t.Errorf("%s: %s", f.Path, problem)
			}
		}
	}
}

// fillIn gives a value something other than zero, at every depth.
func fillIn(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.CanSet():
	case kind == reflect.Struct:
		for _, field := range v.Fields() {
			fillIn(field)
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
	case kind == reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"a": "b"}))
	case kind == reflect.String:
		v.SetString("a")
	case kind == reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(1)
	}
}

func TestEverySettingTakesItsDefault(t *testing.T) {
	var defaults api.Settings
	fillIn(reflect.ValueOf(&defaults).Elem())
	got := reflect.ValueOf(WithDefaults(api.Settings{}, defaults))
	defaults.Rollout.Override, defaults.Rollout.Approved = nil, "" // Each names one pool's change.
	for field, want := range reflect.ValueOf(defaults).Fields() {
		if !reflect.DeepEqual(want.Interface(), got.FieldByIndex(field.Index).Interface()) {
			t.Errorf("%s does not take all of the class's default: give its row a fill", field.Name)
		}
	}
}
