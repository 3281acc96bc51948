package bottlerocket

import (
	_ "embed"
	"encoding/base64"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/userdata/node"
)

//go:embed fetch.sh
var fetchSource string

// fetchScript lacks the source's comments, indentation and blank lines, which would take users' room.
var fetchScript = regexp.MustCompile(`(?m)^(# .*\n|\n| +)`).ReplaceAllString(fetchSource, "")

// fetchSettings returns the bootstrap container that applies a payload. It
// names no image, so Bottlerocket uses its own, which has the AWS CLI. Since it
// is essential, kubelet does not start if it fails.
func fetchSettings(b *pool.Boot, payload []byte) ([]setting, error) {
	checksum := ""
	if !b.UserData.Rotating {
		checksum = node.Checksum(payload)
	}
	vars := append([]node.Var{
		{Name: "PAYLOAD_URL", Value: b.URL()},
		{Name: "PAYLOAD_OWNER", Value: b.Pool.Storage.BucketOwner},
		{Name: "PAYLOAD_SHA256", Value: checksum},
		{Name: "AWS_REGION", Value: b.Pool.Region},
	}, node.ProxyEnv(b)...)

	shebang, body, _ := strings.Cut(fetchScript, "\n")
	lines := []string{shebang}
	for _, v := range vars {
		quoted, err := syntax.Quote(v.Value, syntax.LangBash)
		if err != nil {
			return nil, pool.Faults{pool.Invalid("spec", "%s holds a byte that a shell cannot take", v.Name)}
		}
		lines = append(lines, "export "+v.Name+"="+quoted)
	}
	script := strings.Join(append(lines, body), "\n")

	return []setting{
		set(joining, base64.StdEncoding.EncodeToString([]byte(script)), bootstrapContainers, fetchContainer, "user-data"),
		set(joining, "once", bootstrapContainers, fetchContainer, "mode"),
		set(joining, true, bootstrapContainers, fetchContainer, "essential"),
	}, nil
}
