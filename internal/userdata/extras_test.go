package userdata

import (
	"bytes"
	"maps"
	"strings"
	"testing"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/test/boot/sample"
)

// scripted returns a Boot that needs all of its renderer's own code.
func scripted(mode sample.Mode) *pool.Boot {
	b := withOwn(mode, []byte("a"))
	if mode.Family != api.FamilyBottlerocket {
		b.Scripts = []pool.Script{sample.Script("a", api.PhasePreJoin, "true\n")}
	}
	return b
}

// A pool that just fitted in the first release would be refused, or moved to S3, by one more byte.
func TestTheLeanFormIsNoLargerThanTheFirstRelease(t *testing.T) {
	released := map[string]struct{ bare, inline, stub, payload int }{
		"Bottlerocket":         {0, 22, 1703, 22},
		"BottlerocketOwnImage": {708, 731, 2412, 22},
		"Windows":              {1028, 1538, 1708, 1538},
		"WindowsOwnImage":      {2847, 3357, 1708, 3357},
		"IgnitionOwnImage":     {1731, 2709, 231, 2709},
		"AL2023":               {764, 2799, 3578, 738},
		"AL2023OwnImage":       {2403, 4438, 4446, 1509},
		"AL2":                  {764, 2698, 3477, 738},
		"AL2OwnImage":          {3535, 3654, 3450, 1721},
		"UbuntuOwnImage":       {3453, 3572, 3107, 1721},
	}
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		lean, most := renderers[mode.Bare().Traits().Format].lean, released[mode.String()]
		bare, _ := lean.inline(mode.Bare())
		whole, _ := lean.inline(scripted(mode))
		payload, stub, err := lean.offload(scripted(mode))
		if err != nil || len(bare) > most.bare || len(whole) > most.inline || len(stub) > most.stub || len(payload) > most.payload {
			t.Errorf("got %d, %d, %d and %d bytes, want at most %+v: %v", len(bare), len(whole), len(stub), len(payload), most, err)
		}
	})
}

func TestLabelsAndMarkersGiveWayToAPoolThatJustFits(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		lean, b := renderers[mode.Bare().Traits().Format].lean, scripted(mode)
		noise := sample.Noise(Limit(b))
		var fitted []byte
		for size := len(noise); fitted == nil || len(fitted) > Limit(b); size -= 16 {
			b.UserData = withOwn(mode, noise[:size]).UserData
			fitted, _ = lean.inline(b)
		}
		for _, b.Storage = range []api.UserDataStorage{api.StorageAuto, api.StorageInline} {
			if u := mustRender(t, b); !bytes.Equal(u.Template, fitted) {
				t.Errorf("with storage %s, %d bytes became %d, offloaded %t", b.Storage, len(fitted), len(u.Template), u.Offloaded)
			}
		}
	})
}

func TestLabelsGiveWayToAStubThatJustFits(t *testing.T) {
	b := sample.AL2023Self.Bare()
	b.Storage, b.Release = api.StorageS3, "1.33.5-20251016" // It reads no drop-ins, so flags stay in the stub.
	b.Kubelet.Flags = []string{"--a=b"}
	_, stub, err := renderers[b.Traits().Format].lean.offload(b)
	if err != nil {
		t.Fatal(err)
	}
	b.Kubelet.Flags[0] += strings.Repeat("b", Limit(b)-len(stub))
	if u := mustRender(t, b); len(u.Template) != Limit(b) {
		t.Errorf("the stub has %d bytes", len(u.Template))
	}
}

func TestANodeThatWeJoinRegistersWithItsPoolsLabels(t *testing.T) {
	eachMode(t, func(t *testing.T, mode sample.Mode) {
		t.Helper()
		for _, storage := range []api.UserDataStorage{api.StorageInline, api.StorageS3} {
			b := mode.Bare()
			b.Storage = storage
			got := mustRender(t, b)

			// Each family's own tests show that spec.labels reach kubelet.
			spelled := *b
			if mode.SelfJoin {
				spelled.Labels = map[string]string{naming.LabelNamespace: "team-a", naming.LabelPool: "web"}
			}
			full := renderers[b.Traits().Format].full
			want, err := full.inline(&spelled)
			if storage == api.StorageS3 {
				want, _, err = full.offload(&spelled)
			}
			if err != nil || !bytes.Equal(got.Payload, want) || b.Labels != nil {
				t.Errorf("with storage %s, got %v and:\n%s", storage, err, got.Payload)
			}
		}
	})
}

func TestRenderingLeavesTheLabelsThatAreDigestedAlone(t *testing.T) {
	b := sample.AL2023Self.Full()
	before := maps.Clone(b.Labels)
	if u := mustRender(t, b); !maps.Equal(b.Labels, before) || !bytes.Contains(u.Payload, []byte(naming.LabelPool+"=web,team=a")) {
		t.Errorf("the labels became %v, in:\n%s", b.Labels, u.Payload)
	}
}

func TestBottlerocketThatSetsThePoolsLabelItselfStaysValid(t *testing.T) {
	b := sample.Mode{Family: api.FamilyBottlerocket, SelfJoin: true}.Bare()
	b.UserData = sample.UserData("[settings.kubernetes.node-labels]\n'" + naming.LabelPool + "' = 'other'\n")
	if u := mustRender(t, b); !bytes.Contains(u.Payload, []byte("other")) {
		t.Errorf("got:\n%s", u.Payload)
	}
}
