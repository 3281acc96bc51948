package manifest

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/crossplane-contrib/nodepool/apis"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/package/provider"
)

// A kind says how to read and judge its objects.
type kind struct {
	// fields is all that a file may hold, which is more than the definition has.
	fields *schema.Structural

	// The rest is nil for Kubernetes' own kinds.
	structural *schema.Structural
	openAPI    validation.SchemaValidator
	rules      *cel.Validator
}

// kinds compiles each schema on first use.
var kinds = map[string]func() *kind{
	api.NodePoolKind: sync.OnceValue(func() *kind { return composite("crossplane") }),
	api.NodePoolClaimKind: sync.OnceValue(func() *kind {
		return composite("compositeDeletePolicy", "compositionRef", "compositionRevisionRef", "compositionRevisionSelector",
			"compositionSelector", "compositionUpdatePolicy", "resourceRef", "writeConnectionSecretToRef")
	}),
	api.NodePoolClassKind:         sync.OnceValue(func() *kind { return defined(provider.NodePoolClassCRD) }),
	api.ClusterProviderConfigKind: sync.OnceValue(func() *kind { return defined(provider.ClusterProviderConfigCRD) }),
	pool.KindSecret:               sync.OnceValue(func() *kind { return builtIn("stringData", "type") }),
	pool.KindConfigMap:            sync.OnceValue(func() *kind { return builtIn("binaryData") }),
}

var (
	textSchema    = schema.Structural{Generic: schema.Generic{Type: "string"}}
	textMapSchema = schema.Structural{
		Generic:              schema.Generic{Type: "object"},
		AdditionalProperties: &schema.StructuralOrBool{Structural: &textSchema},
	}
	metadataSchema = objectSchema(
		map[string]schema.Structural{"name": textSchema, "namespace": textSchema, "labels": textMapSchema, "annotations": textMapSchema},
		"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp", "finalizers", "generateName",
		"generation", "managedFields", "ownerReferences", "resourceVersion", "selfLink", "uid")
)

// objectSchema returns the schema of an object with some fields, and others
// that may hold anything.
func objectSchema(fields map[string]schema.Structural, free ...string) schema.Structural {
	s := schema.Structural{Generic: schema.Generic{Type: "object"}, Properties: maps.Clone(fields)}
	for _, name := range free {
		s.Properties[name] = schema.Structural{}
	}
	return s
}

func builtIn(secondMap string, free ...string) *kind {
	return &kind{fields: new(objectSchema(map[string]schema.Structural{
		"apiVersion": textSchema, "kind": textSchema, "metadata": metadataSchema, "data": textMapSchema, secondMap: textMapSchema,
	}, append(free, "immutable")...))}
}

// composite adds what Crossplane adds to an XRD's schema.
func composite(specFields ...string) *kind {
	k := defined(apis.NodePoolDefinition)
	k.fields.Properties["spec"] = objectSchema(k.fields.Properties["spec"].Properties, specFields...)
	k.fields.Properties["status"] = schema.Structural{}
	return k
}

// defined reads a CRD or an XRD, which keep their schemas in the same place.
func defined(definition []byte) *kind {
	var crd extv1.CustomResourceDefinition
	var props apiextensions.JSONSchemaProps
	must(kubeyaml.Unmarshal(definition, &crd))
	must(extv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil))
	structural, err := schema.NewStructural(&props)
	must(err)
	openAPI, _, err := validation.NewSchemaValidator(&props)
	must(err)

	fields := objectSchema(structural.Properties)
	maps.Copy(fields.Properties, map[string]schema.Structural{"apiVersion": textSchema, "kind": textSchema, "metadata": metadataSchema})
	return &kind{fields: &fields, structural: structural, openAPI: openAPI, rules: cel.NewValidator(structural, true, celconfig.PerCallLimit)}
}

func must(err error) {
	if err != nil {
		panic(fmt.Errorf("a definition built into this program is broken: %w", err))
	}
}

// admit defaults an object and judges it, with the API server's own code.
func (k *kind) admit(c *converter, object map[string]any) {
	if k.structural == nil {
		return
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(object, k.structural)
	defaulting.Default(object, k.structural)
	c.report(validation.ValidateCustomResource(nil, object, k.openAPI))
	c.report(listtype.ValidateListSetsAndMaps(nil, k.structural, object))
	c.report(k.checkRules(object, nil))
}

func (k *kind) checkRules(object map[string]any, old any) field.ErrorList {
	errs, _ := k.rules.Validate(context.Background(), nil, k.structural, object, old, celconfig.RuntimeCELCostBudget)
	return errs
}

// report records the errors that do not follow from earlier ones.
func (c *converter) report(errs field.ErrorList) {
	earlier := *c.source
	for _, err := range errs {
		if !earlier.explains(err.Field) {
			c.faultf(strings.TrimPrefix(err.Field, "<nil>"), "%s", message(err))
		}
	}
}

var inBody = regexp.MustCompile(`^\S+ in body `)

func message(err *field.Error) string {
	detail := inBody.ReplaceAllString(err.Detail, "")
	switch {
	case err.Type == field.ErrorTypeRequired && detail == "":
		return "is required"
	case err.Type == field.ErrorTypeInvalid && detail != err.Detail:
		return fmt.Sprintf("%#v %s", err.BadValue, detail)
	case err.Type == field.ErrorTypeInvalid:
		return detail
	default:
		return err.ErrorBody()
	}
}

// CheckEdit returns why the API server would refuse to change a pool or a class
// of this Set from what it was: the rules on immutable fields.
func (s *Set) CheckEdit(id ID, was, is runtime.Object) []Problem {
	old, oldErr := runtime.DefaultUnstructuredConverter.ToUnstructured(was)
	edited, err := runtime.DefaultUnstructuredConverter.ToUnstructured(is)
	if oldErr != nil || err != nil {
		return []Problem{s.Locate(id, "", "cannot be compared with what it was")}
	}
	k := kinds[id.Kind]()
	defaulting.Default(old, k.structural)
	defaulting.Default(edited, k.structural)
	var problems []Problem
	for _, err := range k.checkRules(edited, old) {
		if !s.Explains(id, err.Field) {
			problems = append(problems, s.Locate(id, err.Field, message(err)))
		}
	}
	return problems
}
