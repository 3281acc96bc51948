package bottlerocket

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/userdata/marker"
	"github.com/crossplane-contrib/nodepool/test/harness/sampleboot"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

func scriptOf(t *testing.T, stub []byte) string {
	t.Helper()
	container := parse(t, stub)[bootstrapContainers].(table)[fetchContainer].(table)
	script, err := base64.StdEncoding.DecodeString(container["user-data"].(string))
	if essential, _ := container["essential"].(bool); err != nil || !essential || container["mode"] != "once" {
		t.Fatalf("the container does not hold back kubelet: %v, %v", container, err)
	}
	return string(script)
}

// fetch runs a stub's script with the real AWS CLI, and returns what it gave apiclient.
func fetch(t *testing.T, stub []byte, endpoint string, env ...string) (applied []byte, err error) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range map[string]string{
		"user-data": scriptOf(t, stub),
		"apiclient": "#!/bin/sh\n[ \"$*\" = apply ] && cat >applied && exit \"${APPLY_STATUS:-0}\"\n",
		"sleep":     "#!/bin/sh\n",
		// The CLI is slow to start, so the first six attempts fail without it.
		"aws": "#!/bin/sh\necho >>attempts\n[ \"$(wc -l <attempts)\" -gt 6 ] && exec \"$REAL_AWS\" \"$@\"\n",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "bash", "user-data")
	cmd.Dir = dir
	cmd.Env = append([]string{
		"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + dir, "REAL_AWS=" + tool.Path(t, "aws"), "AWS_ENDPOINT_URL=" + endpoint,
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test",
	}, env...)
	if out, failure := cmd.CombinedOutput(); failure != nil {
		err = fmt.Errorf("%w:\n%s", failure, out)
	}
	applied, _ = os.ReadFile(filepath.Join(dir, "applied"))
	return applied, err
}

func TestFetchAppliesALargePayloadThroughTheProxy(t *testing.T) {
	b := boot(true, "settings.motd = '"+strings.Repeat("✓", 70<<10)+"'")
	var payload, stub []byte
	bucket := sampleboot.Serve(t, b, &payload)
	b.Proxy = sampleboot.Proxy(bucket.URL)
	b.Proxy.NoProxy = sampleboot.Awkward(0)
	payload, stub = offload(t, b)

	applied, err := fetch(t, stub, bucket.Remote())
	if err != nil || !bytes.Equal(applied, payload) || bucket.Proxied.Load() == 0 || len(stub) > 6<<10 {
		t.Errorf("applied %d of %d bytes, %d requests through the proxy, a stub of %d: %v", len(applied), len(payload), bucket.Proxied.Load(), len(stub), err)
	}
}

func TestFetchFailsClosed(t *testing.T) {
	b := boot(true, "settings.motd = 'a'")
	payload, stub := offload(t, b)
	altered := bytes.Replace(payload, []byte(`"a"`), []byte(`"b"`), 1)
	for reason, c := range map[string]struct {
		object *[]byte
		want   marker.Failure
	}{
		"cannot fetch":   {nil, marker.Failure{Step: "download", Status: 254}},
		"wrong checksum": {&altered, marker.Failure{Step: "checksum", Status: 1}},
	} {
		applied, err := fetch(t, stub, sampleboot.Serve(t, b, c.object).URL)
		if got, _ := marker.Find(fmt.Sprint(err)); got != c.want || !strings.Contains(fmt.Sprint(err), reason) || applied != nil {
			t.Errorf("want %q and %+v, got %v, and applied %q", reason, c.want, err, applied)
		}
	}
	applied, err := fetch(t, stub, sampleboot.Serve(t, b, &payload).URL, "APPLY_STATUS=7")
	if got, _ := marker.Find(fmt.Sprint(err)); got != (marker.Failure{Step: "setup", Status: 7}) || applied == nil {
		t.Errorf("settings that the API refuses must stop the boot: applied %q, %v", applied, err)
	}
}

func TestEmptyPayloadIsNotCommitted(t *testing.T) {
	b := boot(true, "")
	payload, stub := offload(t, b)
	if applied, err := fetch(t, stub, sampleboot.Serve(t, b, &payload).URL); err != nil || applied != nil {
		t.Errorf("applied %q: %v", applied, err)
	}
}

func TestRotatedContentReachesNewNodesThroughTheSameStub(t *testing.T) {
	b := boot(true, "settings.motd = 'a'")
	b.UserData.Rotating = true
	_, stub := offload(t, b)
	b.UserData.Content = []byte("settings.kubernetes.cluster-name = 'prod'\nsettings.motd = 'b'")
	payload, again := offload(t, b)
	if applied, err := fetch(t, stub, sampleboot.Serve(t, b, &payload).URL); err != nil || !bytes.Equal(applied, payload) || !bytes.Equal(stub, again) {
		t.Errorf("applied %q: %v\n%s\n%s", applied, err, stub, again)
	}
}

func TestShellcheckPassesTheFetchScript(t *testing.T) {
	_, stub := offload(t, withNodeBlock(false, ""))
	cmd := exec.CommandContext(t.Context(), tool.Path(t, "shellcheck"), "-")
	cmd.Stdin = strings.NewReader(scriptOf(t, stub))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}
