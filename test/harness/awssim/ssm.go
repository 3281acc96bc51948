package awssim

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// An OS is a line of AMIs that AWS or Canonical publishes.
type OS string

// The lines that have public parameters, for Kubernetes 1.29 to 1.36 as far as each goes.
const (
	AL2023       OS = "AL2023"
	AL2          OS = "AL2"
	Bottlerocket OS = "BOTTLEROCKET"
	Windows      OS = "WINDOWS"
	Ubuntu       OS = "UBUNTU"
)

const amd64, arm64 = "x86_64", "arm64"

type releaseLine struct {
	os      OS
	version string
}

// PublishRelease makes release the newest AMI of an OS for a Kubernetes
// version. The public parameters move to it, with new image IDs.
func (s *Sim) PublishRelease(os OS, version, release string) {
	s.enter()
	defer s.leave()
	line := releaseLine{os, version}
	s.releases[line] = append(s.releasesOf(line), release)
}

// releasesOf lists a line's releases, oldest first.
func (s *Sim) releasesOf(line releaseLine) []string {
	if published, ok := s.releases[line]; ok {
		return published
	}
	switch v := line.version; {
	case line.os == AL2 && minor(v) > 32:
		return nil
	case line.os == AL2:
		return []string{v + ".8-20251023", v + ".9-20251126"}
	case line.os == Bottlerocket:
		return []string{"1.50.0-0a1b2c3d", "1.51.0-4e5f6a7b"}
	case line.os == Windows:
		return []string{v + "-2026.11.01", v + "-2026.12.01"}
	default:
		return []string{v + ".4-20261101", v + ".5-20261201"}
	}
}

// minor returns 33 for 1.33, and -1 for what is no Kubernetes version.
func minor(version string) int {
	text, ok := strings.CutPrefix(version, "1.")
	if n, err := strconv.Atoi(text); ok && err == nil {
		return n
	}
	return -1
}

// publishedImage registers the AMI of one variant of a release, and returns its ID.
func (s *Sim) publishedImage(line releaseLine, variant, architecture, release string) string {
	sum := sha256.Sum256([]byte(variant + line.version + release))
	image := Image{ID: fmt.Sprintf("ami-0%x", sum[:8]), Name: release, Architecture: architecture, RootDeviceName: "/dev/xvda"}
	if line.os == Windows || line.os == Ubuntu {
		image.RootDeviceName = "/dev/sda1"
	}
	if line.os == Windows {
		image.RootGiB = 50
	}
	if line.os == Bottlerocket {
		image.DataDeviceName = "/dev/xvdb"
	}
	s.addImage(image)
	return image.ID
}

type publicParameter struct {
	line         releaseLine
	architecture string
	// isRelease says that the value is the release's name, and not an image ID.
	isRelease bool
}

var publicParameters = sync.OnceValue(func() map[string]publicParameter {
	all := map[string]publicParameter{}
	for m := 29; m <= 36; m++ {
		v := "1." + strconv.Itoa(m)
		leaves := map[OS][]string{
			AL2023: {"image_id", "release_version"}, AL2: {"image_id", "release_version"},
			Bottlerocket: {"image_id", "image_version"}, Windows: {"image_id"}, Ubuntu: {"ami-id"},
		}
		for os, names := range leaves {
			for _, dir := range parameterDirs(os, v) {
				for i, name := range names {
					p := publicParameter{line: releaseLine{os, v}, architecture: amd64, isRelease: i > 0}
					if strings.Contains(dir, arm64) {
						p.architecture = arm64
					}
					all["/aws/service/"+dir+"/"+name] = p
				}
			}
		}
	}
	return all
})

func parameterDirs(os OS, v string) []string {
	from := func(first int, choices ...string) []string {
		if minor(v) < first {
			return nil
		}
		return choices
	}
	switch os {
	case AL2023:
		return product("eks/optimized-ami/"+v+"/amazon-linux-2023/%s/%s", []string{"x86_64/standard", "x86_64/nvidia", "x86_64/neuron", "arm64/standard", "arm64/nvidia"}, "recommended")
	case AL2:
		return product("eks/optimized-ami/"+v+"/amazon-linux-2%s/%s", []string{"", "-arm64", "-gpu"}, "recommended")
	case Bottlerocket:
		return product("bottlerocket/aws-k8s-"+v+"%s/%s/latest", []string{"", "-nvidia", "-fips", "-nvidia-fips"}, amd64, arm64)
	case Windows:
		return product("ami-windows-latest/Windows_Server-%s-English-%s-EKS_Optimized-"+v, append(from(35, "2025"), "2019", "2022"), "Core", "Full")
	case Ubuntu:
		products := []string{"eks", "eks-pro"}
		current := "/" + v + "/stable/current/%s/hvm/ebs-"
		return slices.Concat(
			product("canonical/ubuntu/%s/22.04"+current+"gp2", from(29, products...), "amd64", arm64),
			product("canonical/ubuntu/%s/24.04"+current+"gp3", from(31, products...), "amd64", arm64),
			product("canonical/ubuntu/%s/26.04"+current+"gp3", from(35, products...), "amd64", arm64))
	}
	return nil
}

// product formats every pair of a first and a second.
func product(format string, firsts []string, seconds ...string) []string {
	var all []string
	for _, first := range firsts {
		for _, second := range seconds {
			all = append(all, fmt.Sprintf(format, first, second))
		}
	}
	return all
}

func (r *request) parameter(name string) *ssmtypes.Parameter {
	arn := r.arn(SSM, "parameter/"+strings.TrimPrefix(name, "/"))
	if strings.HasPrefix(name, "/aws/service/") {
		arn = "arn:aws:ssm:" + r.opts.Region + "::parameter" + name
	}
	r.need(r.Operation, arn)

	text, ok := r.parameters[name]
	if !ok {
		public, known := publicParameters()[name]
		releases := r.releasesOf(public.line)
		if !known || len(releases) == 0 {
			return nil
		}
		if text = releases[len(releases)-1]; !public.isRelease {
			text = r.publishedImage(public.line, name, public.architecture, text)
		}
	}
	return &ssmtypes.Parameter{Name: &name, ARN: &arn, Value: &text, Type: ssmtypes.ParameterTypeString, DataType: new("text"), Version: 1}
}

var (
	publicNamespaces = []string{"ami-amazon-linux-latest", "ami-windows-latest", "bottlerocket", "canonical", "debian", "eks", "marketplace"}
	errNoNamespace   = badRequest("AccessDeniedException", "No access to \"/aws/\" namespace: that is not a valid namespace")
)

func (s *Sim) inUnknownNamespace(name string) bool {
	_, set := s.parameters[name]
	return !set && strings.HasPrefix(name, "/aws/") &&
		!slices.ContainsFunc(publicNamespaces, func(known string) bool { return strings.HasPrefix(name, "/aws/service/"+known+"/") })
}

func (r *request) getParameter(in *ssm.GetParameterInput) (*ssm.GetParameterOutput, error) {
	if r.inUnknownNamespace(value(in.Name)) {
		return nil, errNoNamespace
	}
	found := r.parameter(value(in.Name))
	if found == nil {
		return nil, badRequest("ParameterNotFound", "")
	}
	return &ssm.GetParameterOutput{Parameter: found}, nil
}

func (r *request) getParameters(in *ssm.GetParametersInput) (*ssm.GetParametersOutput, error) {
	if len(in.Names) < 1 || len(in.Names) > 10 {
		return nil, badRequest("ValidationException", "Between 1 and 10 names must be given.")
	}
	if slices.ContainsFunc(in.Names, r.inUnknownNamespace) {
		return nil, errNoNamespace
	}
	out := &ssm.GetParametersOutput{}
	for _, name := range shuffled(r.Sim, in.Names) {
		if found := r.parameter(name); found != nil {
			out.Parameters = append(out.Parameters, *found)
		} else {
			out.InvalidParameters = append(out.InvalidParameters, name)
		}
	}
	return out, nil
}
