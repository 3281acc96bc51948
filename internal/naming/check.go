package naming

import (
	"encoding/json"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
)

// CheckOf identifies what a template's spec asks to have checked against EC2's facts. It is
// empty if that is nothing, as under the first release's function.
func CheckOf(spec *mr.LaunchTemplateParameters) string {
	if spec.Hardware == nil || spec.Desired == nil {
		return ""
	}
	hardware, _ := json.Marshal(spec.Hardware) //nolint:errchkjson // It is plain data.
	return Hash(12, spec.Desired.Revision, string(hardware))
}

// Passed reports whether what a template asks for has passed that check.
func Passed(t *mr.LaunchTemplate) bool {
	of, check := CheckOf(&t.Spec.ForProvider), t.Status.AtProvider.Check
	return of == "" || (check.Of == of && len(check.Faults) == 0)
}
