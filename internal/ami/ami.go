// Package ami is the catalogue of image families, and of the images that EKS manages.
package ami

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

// Architectures, as EC2 names them.
const (
	X86 = "x86_64"
	ARM = "arm64"
)

// VersionPlaceholder stands for a Kubernetes version in an SSM parameter's name.
const VersionPlaceholder = "{version}"

// An Image is one of EKS's AMI types.
type Image struct {
	Family  api.Family
	Variant api.Variant
	Arch    string
	Type    string
	// ReleaseParameter is the SSM parameter that holds the newest release. AWS
	// publishes none for Windows.
	ReleaseParameter string
}

func amazonLinux(name string) string {
	return "/aws/service/eks/optimized-ami/{version}/" + name + "/recommended/release_version"
}

func bottlerocket(name string) string {
	return "/aws/service/bottlerocket/aws-k8s-{version}" + name + "/latest/image_version"
}

// Images lists every image. Where Neuron has no type of its own, another serves.
var Images = []Image{
	{api.FamilyAL2023, api.VariantStandard, X86, "AL2023_x86_64_STANDARD", amazonLinux("amazon-linux-2023/x86_64/standard")},
	{api.FamilyAL2023, api.VariantStandard, ARM, "AL2023_ARM_64_STANDARD", amazonLinux("amazon-linux-2023/arm64/standard")},
	{api.FamilyAL2023, api.VariantNVIDIA, X86, "AL2023_x86_64_NVIDIA", amazonLinux("amazon-linux-2023/x86_64/nvidia")},
	{api.FamilyAL2023, api.VariantNVIDIA, ARM, "AL2023_ARM_64_NVIDIA", amazonLinux("amazon-linux-2023/arm64/nvidia")},
	{api.FamilyAL2023, api.VariantNeuron, X86, "AL2023_x86_64_NEURON", amazonLinux("amazon-linux-2023/x86_64/neuron")},
	{api.FamilyAL2, api.VariantStandard, X86, "AL2_x86_64", amazonLinux("amazon-linux-2")},
	{api.FamilyAL2, api.VariantStandard, ARM, "AL2_ARM_64", amazonLinux("amazon-linux-2-arm64")},
	{api.FamilyAL2, api.VariantNVIDIA, X86, "AL2_x86_64_GPU", amazonLinux("amazon-linux-2-gpu")},
	{api.FamilyAL2, api.VariantNeuron, X86, "AL2_x86_64_GPU", amazonLinux("amazon-linux-2-gpu")},
	{api.FamilyBottlerocket, api.VariantStandard, X86, "BOTTLEROCKET_x86_64", bottlerocket("/x86_64")},
	{api.FamilyBottlerocket, api.VariantStandard, ARM, "BOTTLEROCKET_ARM_64", bottlerocket("/arm64")},
	{api.FamilyBottlerocket, api.VariantNeuron, X86, "BOTTLEROCKET_x86_64", bottlerocket("/x86_64")},
	{api.FamilyBottlerocket, api.VariantNVIDIA, X86, "BOTTLEROCKET_x86_64_NVIDIA", bottlerocket("-nvidia/x86_64")},
	{api.FamilyBottlerocket, api.VariantNVIDIA, ARM, "BOTTLEROCKET_ARM_64_NVIDIA", bottlerocket("-nvidia/arm64")},
	{api.FamilyBottlerocket, api.VariantFIPS, X86, "BOTTLEROCKET_x86_64_FIPS", bottlerocket("-fips/x86_64")},
	{api.FamilyBottlerocket, api.VariantFIPS, ARM, "BOTTLEROCKET_ARM_64_FIPS", bottlerocket("-fips/arm64")},
	{api.FamilyBottlerocket, api.VariantNVIDIAFIPS, X86, "BOTTLEROCKET_x86_64_NVIDIA_FIPS", bottlerocket("-nvidia-fips/x86_64")},
	{api.FamilyBottlerocket, api.VariantNVIDIAFIPS, ARM, "BOTTLEROCKET_ARM_64_NVIDIA_FIPS", bottlerocket("-nvidia-fips/arm64")},
	{api.FamilyWindows, api.VariantCore2022, X86, "WINDOWS_CORE_2022_x86_64", ""},
	{api.FamilyWindows, api.VariantFull2022, X86, "WINDOWS_FULL_2022_x86_64", ""},
	{api.FamilyWindows, api.VariantCore2019, X86, "WINDOWS_CORE_2019_x86_64", ""},
	{api.FamilyWindows, api.VariantFull2019, X86, "WINDOWS_FULL_2019_x86_64", ""},
	{api.FamilyWindows, api.VariantCore2025, X86, "WINDOWS_CORE_2025_x86_64", ""},
	{api.FamilyWindows, api.VariantFull2025, X86, "WINDOWS_FULL_2025_x86_64", ""},
}

// DefaultVariant returns the variant of a family that applies where none is given.
func DefaultVariant(family api.Family) api.Variant {
	return cmp.Or(TraitsOf(family).DefaultVariant, api.VariantStandard)
}

// FromEKS reports whether EKS has images of a family.
func FromEKS(family api.Family) bool {
	return slices.ContainsFunc(Images, func(image Image) bool { return image.Family == family })
}

// FamilyOf returns the family of an AMI type, or nothing.
func FamilyOf(amiType string) api.Family {
	if i := slices.IndexFunc(Images, func(image Image) bool { return image.Type == amiType }); i >= 0 {
		return Images[i].Family
	}
	return ""
}

// Find returns the image of a family, variant and architecture.
func Find(family api.Family, variant api.Variant, arch string) (Image, bool) {
	for _, image := range Images {
		if image.Family == family && image.Variant == variant && image.Arch == arch {
			return image, true
		}
	}
	return Image{}, false
}

// Variants lists those that a family has for an architecture.
func Variants(family api.Family, arch string) []api.Variant {
	var variants []api.Variant
	for _, image := range Images {
		if image.Family == family && image.Arch == arch {
			variants = append(variants, image.Variant)
		}
	}
	return variants
}

// Versions returns the first and last Kubernetes version that an image exists
// for. Either is empty where there is no such bound.
func (i Image) Versions() (first, last string) {
	if i.Variant == api.VariantCore2025 || i.Variant == api.VariantFull2025 {
		first = "1.35"
	}
	return first, TraitsOf(i.Family).LastVersion
}

// ExistsFor reports whether there is such an image for a Kubernetes version.
func (i Image) ExistsFor(version string) bool {
	first, last := i.Versions()
	return Compare(version, first) >= 0 && (last == "" || Compare(version, last) <= 0)
}

// graviton matches the types with a g after their generation (m7g, im4gn, g5g),
// the first generation, and NVIDIA's Grace.
var graviton = regexp.MustCompile(`^([a-z]+[0-9]+g|a1\.|[a-z0-9]+-gb[0-9])`)

// Arch returns the architecture of an instance type.
func Arch(instanceType string) string {
	if graviton.MatchString(instanceType) {
		return ARM
	}
	return X86
}

// Compare orders two Kubernetes versions, or two releases of one image, by the
// numbers that they start with.
func Compare(a, b string) int {
	return slices.Compare(numbers(a), numbers(b))
}

func numbers(version string) []int {
	var out []int
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return r == '.' || r == '-' }) {
		n, err := strconv.Atoi(part)
		if err != nil {
			break
		}
		out = append(out, n)
	}
	return out
}

// Newer returns the later of two versions or releases, and the first if neither is.
func Newer(a, b string) string {
	if Compare(b, a) > 0 {
		return b
	}
	return cmp.Or(a, b)
}

// VersionOf returns the Kubernetes version that a release is for, where its name
// tells: 1.33 for Amazon Linux's 1.33.5-20261201 and for Windows' 1.33-2026.12.01.
func VersionOf(family api.Family, release string) string {
	n := numbers(release)
	if TraitsOf(family).OwnReleaseNumbers || len(n) < 2 {
		return ""
	}
	return strconv.Itoa(n[0]) + "." + strconv.Itoa(n[1])
}

// Supported lists the versions that nodes of a cluster may have: its own, and
// the three before.
func Supported(clusterVersion string) []string {
	n := numbers(clusterVersion)
	if len(n) < 2 {
		return []string{clusterVersion}
	}
	var versions []string
	for behind := range 4 {
		versions = append(versions, strconv.Itoa(n[0])+"."+strconv.Itoa(n[1]-behind))
	}
	return versions
}
