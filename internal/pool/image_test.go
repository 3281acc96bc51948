package pool_test

import (
	"fmt"
	"testing"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

func TestEveryVariantAndArchitecture(t *testing.T) {
	// The AMI types for x86 and for arm. What is not here is refused.
	types := map[string][2]string{
		"AL2023 Standard":       {"AL2023_x86_64_STANDARD", "AL2023_ARM_64_STANDARD"},
		"AL2023 NVIDIA":         {"AL2023_x86_64_NVIDIA", "AL2023_ARM_64_NVIDIA"},
		"AL2023 Neuron":         {"AL2023_x86_64_NEURON"},
		"AL2 Standard":          {"AL2_x86_64", "AL2_ARM_64"},
		"AL2 NVIDIA":            {"AL2_x86_64_GPU"},
		"AL2 Neuron":            {"AL2_x86_64_GPU"},
		"Bottlerocket Standard": {"BOTTLEROCKET_x86_64", "BOTTLEROCKET_ARM_64"},
		"Bottlerocket NVIDIA":   {"BOTTLEROCKET_x86_64_NVIDIA", "BOTTLEROCKET_ARM_64_NVIDIA"},
		"Bottlerocket FIPS":     {"BOTTLEROCKET_x86_64_FIPS", "BOTTLEROCKET_ARM_64_FIPS"},
		"Bottlerocket Neuron":   {"BOTTLEROCKET_x86_64"},
		"Windows Core2019":      {"WINDOWS_CORE_2019_x86_64"},
		"Windows Full2019":      {"WINDOWS_FULL_2019_x86_64"},
		"Windows Core2022":      {"WINDOWS_CORE_2022_x86_64"},
		"Windows Full2022":      {"WINDOWS_FULL_2022_x86_64"},
		"Windows Core2025":      {"WINDOWS_CORE_2025_x86_64"},
		"Windows Full2025":      {"WINDOWS_FULL_2025_x86_64"},
	}
	for family, version := range map[string]string{"AL2023": "1.33", "AL2": "1.32", "Bottlerocket": "1.33", "Windows": "1.35", "Ignition": "1.33"} {
		for _, variant := range []string{"Standard", "NVIDIA", "Neuron", "FIPS", "Core2019", "Full2019", "Core2022", "Full2022", "Core2025", "Full2025"} {
			var got [2]string
			for i, instanceType := range []string{"m6i.large", "m7g.large"} {
				in := pooltest.Inputs(fmt.Sprintf("status: {cluster: {version: %q}}", version),
					fmt.Sprintf("instanceTypes: [%s], image: {family: %s, variant: %s}", instanceType, family, variant))
				if p, err := pool.Resolve(in); err == nil {
					got[i] = p.Shape.AMIType
				}
			}
			equal(t, family+" "+variant, types[family+" "+variant], got)
		}
	}
}

func TestVersionAndReleaseOfARunningGroup(t *testing.T) {
	first := resolve(t, pooltest.Inputs("", ""))
	for _, c := range []struct{ version, release, spec, want string }{
		{"1.32", "1.32.1-20260101", "", "/"},
		{"1.32", "1.32.1-20260101", "image: {release: Latest}", "/1.32.9-20261201"},
		{"1.32", "1.32.1-20260101", "kubernetesVersion: Cluster", "1.33/"},
		{"1.32", "1.32.1-20260101", "kubernetesVersion: Cluster, image: {release: Latest}", "1.33/1.33.5-20261201"},
		{"1.32", "1.32.1-20260101", "image: {release: 1.33.2-20260601}", "1.33/1.33.2-20260601"},
		{"1.32", "1.32.1-20260101", `kubernetesVersion: "1.32", capacityType: Spot`, "spec.kubernetesVersion InvalidSpec"},
		// The class's status trails EKS, and nothing goes back.
		{"1.33", "1.33.9-20270101", "image: {release: Latest}", "/1.33.9-20270101"},
		{"1.34", "1.34.1-20270101", "kubernetesVersion: Cluster", "1.34/"},
	} {
		in := pooltest.Inputs("", c.spec)
		in.Running.Groups = []pool.RunningGroup{{Name: first.Identity.Group(first.Shape), AMIType: first.Shape.AMIType, KubernetesVersion: c.version, Release: c.release}}
		got := refusals(in)
		if got == "" {
			target := resolve(t, in).Target
			got = target.KubernetesVersion + "/" + target.Release
		}
		equal(t, c.release+" with "+c.spec, c.want, got)
	}
}

func TestWhichAMIIsKept(t *testing.T) {
	const nightly, ubuntu = "image: {name: nightly}", "image: {name: ubuntu}"
	for name, c := range map[string]struct{ ran, class, spec, want string }{
		"Unset":           {nightly, "", nightly, "ami-runs"},
		"Latest":          {nightly, "", "image: {name: nightly, release: Latest}", "ami-0001"},
		"AnotherImage":    {ubuntu, "", nightly, "ami-0001"},
		"Pinned":          {"image: {name: golden}", "", "image: {name: golden}", "ami-601d"},
		"AnotherFamily":   {nightly, "spec: {images: [{name: nightly, family: Ignition, ssmParameter: /other}]}", nightly, "ami-0001"},
		"AnotherArch":     {nightly, "", nightly + ", instanceTypes: [m7g.large]", "ami-0001"},
		"VersionUnset":    {ubuntu + `, kubernetesVersion: "1.32"`, "", ubuntu, "ami-runs"},
		"LatestOfItsOwn":  {ubuntu + `, kubernetesVersion: "1.32"`, "", "image: {name: ubuntu, release: Latest}", "ami-0132"},
		"VersionIsRaised": {ubuntu + `, kubernetesVersion: "1.32"`, "", ubuntu + ", kubernetesVersion: Cluster", "ami-0133"},
	} {
		in := pooltest.Inputs(c.class, c.spec)
		in.Running.Images = []pool.RunningImage{{ID: "ami-runs", Fingerprint: resolve(t, pooltest.Inputs("", c.ran)).Fingerprint}}
		equal(t, name, c.want, resolve(t, in).Machine.ImageID)
	}
}

func TestAKeptAMIWaitsForItsImageToBeRead(t *testing.T) {
	const nightly = "image: {name: nightly}"
	for facts, want := range map[string]string{
		"ssmParameter: /images/nightly, id: ami-0002": "",
		"ssmParameter: /images/nightly":               "spec.image.name ClassNotReady",
		"ssmParameter: /images/earlier, id: ami-0002": "spec.image.name ClassNotReady",
	} {
		in := pooltest.Inputs("status: {observedGeneration: 1, images: [{name: nightly, "+facts+"}]}", nightly)
		in.Running.Images = []pool.RunningImage{{ID: "ami-runs", Fingerprint: resolve(t, pooltest.Inputs("", nightly)).Fingerprint}}
		equal(t, facts, want, refusals(in))
	}
}
