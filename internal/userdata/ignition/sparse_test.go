package ignition

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/coreos/ignition/v2/config/v3_5/types"

	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
)

// sparse returns JSON of a type's shape, with most members left out.
func sparse(random *rand.Rand, of reflect.Type) any {
	switch of.Kind() {
	case reflect.Pointer:
		return sparse(random, of.Elem())
	case reflect.Slice:
		return []any{sparse(random, of.Elem()), sparse(random, of.Elem())}
	case reflect.Struct:
		members := map[string]any{}
		for _, f := range reflect.VisibleFields(of) {
			if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && random.IntN(3) == 0 {
				members[name] = sparse(random, f.Type)
			}
		}
		return members
	case reflect.String:
		return []any{nil, "", "/a", "a.service", "data:,", "data:", "arn:", "sha512-", "gzip", "http://a"}[random.IntN(10)]
	case reflect.Bool:
		return random.IntN(2) == 0
	}
	return random.IntN(3) - 1
}

// Ignition's validators meet any team's config inside the function that all
// teams share, and mutated bytes seldom get that far.
func TestHalfWrittenConfigIsRenderedOrRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	b := withNodeBlock(tokenConfig)
	for i := range 3000 {
		c := sparse(random, reflect.TypeFor[types.Config]()).(map[string]any)
		object(c, "ignition")["version"] = versions[i%len(versions)]
		b.UserData.Content, _ = json.Marshal(c)
		if payload, err := Inline(b); sampleboot.Refused(t, err) == nil && !json.Valid(payload) {
			t.Fatalf("%s became %s", b.UserData.Content, payload)
		}
	}
}
