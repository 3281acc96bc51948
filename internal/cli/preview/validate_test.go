package preview

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crossplane-contrib/nodepool/internal/cli/manifest"
	"github.com/crossplane-contrib/nodepool/internal/compose"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

const (
	bottlerocket = "image: {family: Bottlerocket}, "
	golden       = "image: {name: golden}, "
	flatcar      = "image: {name: flatcar}, node: {units: [{name: kubelet.service, content: \"[Service]\\nExecStart=/kubelet\"}]}, "
	bom          = "\ufeff"
)

func content(text string) string { return fmt.Sprintf("userData: {content: %q}", text) }

func nodeConfig(spec string) string {
	return content("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec: " + spec)
}

func kubelet(settings string) string { return "node: {kubelet: {" + settings + "}}" }

func TestAPoolThatWouldFailOrSurpriseIsNamedByItsField(t *testing.T) {
	const multipart = "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\nContent-Type: text/x-shellscript\n\n"
	for spec, want := range map[string]string{
		"instanceTypes: [g6.xlarge]":                             "warning spec.image.variant",
		"instanceTypes: [inf2.xlarge]":                           "warning spec.image.variant",
		"instanceTypes: [g6.xlarge], image: {variant: NVIDIA}":   "",
		"instanceTypes: [g6.xlarge], image: {variant: Standard}": "",
		"instanceTypes: [m6i.lrage]":                             "error spec.instanceTypes[0]",
		bottlerocket + "volumes: {root: {size: 100Gi}}":          "warning spec.volumes.data",
		"image: {family: Bottlerocket, release: 1.51.0}":         "error spec.image.release",
		"image: {family: Bottlerocket, variant: NVIDIAFIPS}":     "",
		"image: {family: Windows}":                               "warning spec.nodeRole",
		"placementGroup: close":                                  "warning spec.zones",
		"capacityReservation: {id: cr-1}":                        "warning spec.zones",
		"volumes: {root: {size: 10Gi}}":                          "error spec.volumes.root.size",
		"volumes: {root: {snapshotId: snap-1}}":                  "error spec.volumes.root.snapshotId",
		"cpu: {credits: Standard}":                               "error spec.cpu.credits",

		"volumes: {additional: [{deviceName: sdf, type: st1, size: 100Gi}]}": "error spec.volumes.additional[0].size",

		kubelet(`config: {podPidsLimit: "4096"}`):                                            "error spec.node.kubelet.config.podPidsLimit",
		kubelet("config: {cpuManagerPolicy: statik}"):                                        "error spec.node.kubelet.config.cpuManagerPolicy",
		kubelet("config: {evictionHard: {memory.available: lots}}"):                          "error spec.node.kubelet.config.evictionHard",
		kubelet("config: {kubereserved: {cpu: 1}}"):                                          "warning spec.node.kubelet.config.kubereserved",
		kubelet("flags: [--container-runtime=remote]"):                                       "error spec.node.kubelet.flags[0]",
		bottlerocket + kubelet(`config: {kubeReserved: {pid: "100"}}`):                       "error spec.node.kubelet.config.kubeReserved",
		"image: {name: ubuntu}, " + kubelet("config: {maxPods: 9}"):                          "warning spec.node.kubelet.config.maxPods",
		nodeConfig("{kubelet: {config: {maxPod: 9}}}"):                                       "warning spec.userData",
		"node: {files: [{path: /etc/containerd/config.toml, content: a}]}":                   "warning spec.node.files[0]",
		"node: {scripts: [{name: a, content: 'if true; then echo'}]}":                        "warning spec.node.scripts[0]",
		content("#!/bin/bash\nsystemctl restart kubelet"):                                    "warning spec.userData",
		content("#cloud-config\npackages: [jq]"):                                             "warning spec.userData",
		"image: {name: flatcar}":                                                             "warning spec.node.units",
		golden + `userData: {mode: Replace, content: "#!/bin/sh\necho hi", storage: Inline}`: "warning spec.userData.mode",

		golden + nodeConfig("{cluster: {name: prod, cidr: 172.20.0.0/16}}"):                                                                         "",
		golden + nodeConfig("{cluster: {name: other}}"):                                                                                             "error spec.userData",
		golden + nodeConfig("{kubelet: {flags: ['--register-with-taints=a=b:NoExecute']}}"):                                                         "",
		flatcar + content(`{"ignition": {"version": "3.6.0"}}`):                                                                                     "",
		flatcar + content(bom+`{"ignition": {"version": "3.4.0"}, "storage": {"files": [{"path": "/etc/a", "contents": {"source": "oem:///a"}}]}}`): "",
		content(multipart + "#!/bin/sh\necho a\n--B\n"):                                                                                             "",
		content(multipart + "echo a\n--B--\n"):                                                                                                      "",
		bottlerocket + content("[settings.network]\nhosts = [['10.0.0.5', ['registry.example']]]"):                                                  "",
		bottlerocket + content(bom+"settings.motd = 'a'"):                                                                                           "",
		"image: {family: Windows}, " + content("<powershell>a</powershell><persist>true</persist>"):                                                 "error spec.userData",

		nodeConfig("{kubelet: {config: {a: &a " + strings.Repeat("x", 100_000) + ", b: [" + strings.Repeat("*a,", 2000) + "]}}}"): "error spec.userData",
	} {
		found := Validate(set(spec))
		kind, problems := "error ", found.Errors
		if len(problems) == 0 {
			kind, problems = "warning ", found.Warnings
		}
		var got []string
		for _, p := range problems {
			got = append(got, kind+p.Field)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%.200s: want %q, got %.600v", spec, want, fmt.Sprint(found))
		}
	}
}

func TestWhatReachesOthersDataOrTheInternetNeedsPermission(t *testing.T) {
	for spec, refused := range map[string]bool{
		"publicAddress: true": true, "publicAddress: false": false, "volumes: {additional: [{deviceName: sdf, size: 9Gi, snapshotId: snap-1}]}": true,
	} {
		if found := Validate(set(spec, "spec: {policy: {allow: []}}")); (len(found.Errors) > 0) != refused {
			t.Errorf("%s: got %v", spec, found)
		}
	}
}

func rendered(t *testing.T, s *manifest.Set) string {
	t.Helper()
	r, found := Render(s, s.Pools[manifest.PoolNames(s)[0]])
	if len(found.Errors) > 0 {
		t.Fatal(found.Errors)
	}
	return strings.ReplaceAll(string(r.UserData.Payload), r.Resources.Template.Spec.ForProvider.Desired.Revision, "")
}

func TestTextThatWasSavedOnWindowsGivesTheSameNode(t *testing.T) {
	const script = "#!/bin/bash\necho a\n"
	for field, text := range map[string]string{
		"node: {scripts: [{name: a, content: %q}]}":       script,
		"node: {units: [{name: a.service, content: %q}]}": "[Service]\nExecStart=/a\n",
		"userData: {content: %q}":                         script,
		bottlerocket + "userData: {content: %q}":          "settings.motd = 'a'\n",
	} {
		saved := bom + strings.ReplaceAll(text, "\n", "\r\n")
		if diff := cmp.Diff(rendered(t, set(fmt.Sprintf(field, text))), rendered(t, set(fmt.Sprintf(field, saved)))); diff != "" {
			t.Errorf("%s: %s", field, diff)
		}
	}
}

func TestAnInvalidPoolsMessageIsBounded(t *testing.T) {
	paths := strings.Repeat("{path: "+strings.Repeat("x", 1000)+", content: a},", 128)
	result, _ := compose.Compose(compose.Request{Pool: pooltest.Pool("node: {files: [" + paths + "]}"), Class: pooltest.Class()}, userdata.Render)
	if size := len(result.Status.Conditions[0].Message); size == 0 || size > 5000 {
		t.Errorf("the message has %d bytes", size)
	}
}

func TestAnotherOrderOfTypesSaysWhenItTakesEffect(t *testing.T) {
	c := Diff(set("instanceTypes: [m5.large, m6i.large]"), set("instanceTypes: [m6i.large, m5.large]"), Options{})
	if said := fmt.Sprint(c); outcome(c.Pools[0]) != "none" || !strings.Contains(said, "order") {
		t.Errorf("got %s", said)
	}
}
