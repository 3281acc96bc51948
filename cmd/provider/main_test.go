package main

import (
	"os"
	"testing"

	"github.com/alecthomas/kong"
	pkgv1beta1 "github.com/crossplane/crossplane/apis/v2/pkg/v1beta1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// The local control plane moves this port, so it cannot tell.
func TestTheInstallProbesTheDefaultHealthAddress(t *testing.T) {
	var defaults flags
	if _, err := kong.Must(&defaults).Parse(nil); err != nil {
		t.Fatal(err)
	}
	file, err := os.Open(tool.File(t, "deploy", "runtime-configs.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var config pkgv1beta1.DeploymentRuntimeConfig
	if err := yaml.NewYAMLToJSONDecoder(file).Decode(&config); err != nil || config.Name != name {
		t.Fatalf("the first runtime config is %q: %v", config.Name, err)
	}
	container := config.Spec.DeploymentTemplate.Spec.Template.Spec.Containers[0]
	for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.LivenessProbe} {
		if got := ":" + probe.HTTPGet.Port.String(); got != defaults.HealthAddress {
			t.Errorf("%s is probed at %s, and served at %s", probe.HTTPGet.Path, got, defaults.HealthAddress)
		}
	}
}
