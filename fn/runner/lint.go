package runner

import (
	"k8s.io/utils/lru"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

// linted spares a settled pool the parsing of its scripts at every call.
var linted = lru.New(4096)

func lint(b *pool.Boot) []string {
	key := [3]string{b.Revision, b.KubernetesVersion}
	if b.UserData.Rotating {
		key[2] = node.Checksum(b.UserData.Content)
	}
	cached, _ := linted.Get(key)
	warnings, known := cached.([]string)
	if !known {
		warnings = userdata.Lint(b)
		linted.Add(key, warnings)
	}
	return warnings
}
