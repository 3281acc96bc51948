package naming

import (
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const revision = "0123456789abcdef0123"

var sum = strings.Repeat("ab", 32)

func identity(cluster, namespace, name string) Identity {
	return InClass(&api.NodePoolClassSpec{
		Region: "eu-west-1", ClusterName: cluster, NodeRoleARN: "arn:aws-cn:iam::111122223333:role/node", Storage: api.Storage{Bucket: "bucket"},
	}, namespace, name)
}

func equal[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// A change to any of these loses what earlier releases created.
func TestStoredFormats(t *testing.T) {
	p, long := identity("prod", "team-a", "web.1"), identity(strings.Repeat("c", 100), "team-a", strings.Repeat("p", 63))
	info := mr.RevisionInfo{Revision: revision, Payload: &mr.Payload{SHA256: sum}, Fingerprint: "iabc@1.33"}
	equal(t, []string{
		"111122223333/eu-west-1/prod/team-a/web.1",
		"nodepool/prod/team-a/web.1/" + revision,
		"nodepool/prod/team-a/web.1",
		"team-a-web-1-59f9dac9-",
		"nodepool/" + long.Cluster + "/team-_952c27192bd9",
		"nodepool/v1 rev=" + revision + " payload=" + sum + " in=iabc@1.33",
	}, []string{p.Owner(), p.Key(revision), p.Template(), p.GroupPrefix(), long.Template(), Description(info)})
	equal(t, map[string]string{
		"Name": "prod/team-a/web.1", "team": "a", "nodepool.crossplane.io/cluster": "prod", "nodepool.crossplane.io/namespace": "team-a", "nodepool.crossplane.io/pool": "web.1",
		"nodepool.crossplane.io/revision": revision, "nodepool.crossplane.io/payload": sum,
	}, p.InstanceTags(map[string]string{"team": "a", TagPool: "other"}, info))
}

func TestNamesFitAWSAndTellPoolsApart(t *testing.T) {
	group, template := regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,62}$`), regexp.MustCompile(`^[\w()./-]{3,128}$`)
	long, seen := strings.Repeat("a", 62), map[string]bool{}
	for _, p := range []Identity{
		identity("c", "a", "b-c"), identity("c", "a-b", "c"), identity("c", "a", "b.c"), identity("d", "a", "b-c"),
		identity(long, long, long+"1"), identity(long, long, long+"2"),
	} {
		g, lt := p.Group(mr.GroupShape{}), p.Template()
		if !group.MatchString(g) || !template.MatchString(lt) || seen[g] || seen[lt] {
			t.Errorf("%s has group %s and template %s", p.Owner(), g, lt)
		}
		seen[g], seen[lt] = true, true
	}
}

func TestRevisionsAreReadBack(t *testing.T) {
	p := identity("prod", "team-a", "web")
	for _, payload := range []*mr.Payload{nil, {Rotating: true}, {SHA256: sum}} {
		info := mr.RevisionInfo{Revision: revision, Payload: payload}
		tagged, ok := p.ParseInstanceTags(p.InstanceTags(nil, info))
		equal(t, []any{info, true}, []any{tagged, ok})
		_, ok = identity("prod", "team-b", "web").ParseInstanceTags(p.InstanceTags(nil, info))
		equal(t, false, ok)

		info.Fingerprint = strings.Repeat("f", 136)
		described, ok := ParseDescription(Description(info) + " later=word")
		equal(t, []any{info, true, true}, []any{described, ok, len(Description(info)) <= 255})
	}
	for _, foreign := range []string{"", "rev=" + revision, "nodepool/v2 rev=" + revision, "nodepool/v1 rev=abc"} {
		if _, ok := ParseDescription(foreign); ok {
			t.Errorf("%q is taken for ours", foreign)
		}
	}
}

func TestParseKey(t *testing.T) {
	p, other := identity("prod", "", ""), identity("prod", "team-b", "db")
	owner, got, ok := p.ParseKey(other.Key(revision))
	equal(t, []any{other, revision, true}, []any{owner, got, ok})
	for _, foreign := range []string{identity("prod2", "a", "b").Key(revision), other.Key("notes.txt"), other.Key("x/" + revision), "a/b/" + revision} {
		if _, _, ok := p.ParseKey(foreign); ok {
			t.Errorf("%q is taken for ours", foreign)
		}
	}
}

func TestTheOrderOfListsIsNoPartOfAGroupsName(t *testing.T) {
	p := identity("prod", "team-a", "web")
	shape := mr.GroupShape{NodeRoleARN: "role", SubnetIDs: []string{"a", "b"}, InstanceTypes: []string{"c", "d"}, CapacityType: api.CapacitySpot, AMIType: "ami"}
	reordered := shape
	reordered.SubnetIDs, reordered.InstanceTypes = []string{"b", "a"}, []string{"d", "c"}
	equal(t, p.Group(shape), p.Group(reordered))
}
