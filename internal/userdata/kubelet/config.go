// Package kubelet checks settings against kubelet's own types, values and flags.
package kubelet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/kubelet/config/v1beta1"
	strictjson "sigs.k8s.io/json"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/prose"
)

// A Problem is with one key of a configuration.
type Problem struct {
	Key, Message string
	// Fatal is true if kubelet exits on it. Otherwise it ignores the key.
	Fatal bool
}

var keys = sync.OnceValue(func() (keys []string) {
	for field := range reflect.TypeFor[v1beta1.KubeletConfiguration]().Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			keys = append(keys, name)
		}
	}
	return keys
})

// endless is a quantity that would take minutes to parse.
var endless = regexp.MustCompile(`"[-+0-9.]+[eE][-+]?[0-9]{3,}"`)

// CheckConfig judges each key on its own, so that all faults are named.
func CheckConfig(config map[string]json.RawMessage) (problems []Problem) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		var c v1beta1.KubeletConfiguration
		text, err := json.Marshal(map[string]json.RawMessage{key: config[key]})
		var unknown []error
		if endless.Match(text) {
			err = errors.New("a number is far out of range")
		} else if err == nil {
			unknown, err = strictjson.UnmarshalStrict(text, &c)
		}
		switch {
		case err != nil:
			problems = append(problems, Problem{key, "kubelet would exit: " + explain(err), true})
		case len(unknown) > 0 && slices.Contains(keys(), key):
			problems = append(problems, Problem{key, fmt.Sprintf("kubelet ignores the %v: correct or remove it", unknown[0]), false})
		case len(unknown) > 0:
			problems = append(problems, Problem{key, "kubelet ignores a key that it does not know, and this is misspelt or very new" + prose.Suggest(key, keys()), false})
		default:
			if message := checkValues(&c); message != "" {
				problems = append(problems, Problem{key, "kubelet would exit: " + message, true})
			}
		}
	}
	return problems
}

var goType = regexp.MustCompile(`^json: cannot unmarshal (\S+).* of type (\S+)$`)

func explain(err error) string {
	match := goType.FindStringSubmatch(err.Error())
	if match == nil {
		return err.Error()
	}
	want := "a map"
	switch kind := match[2]; {
	case strings.HasPrefix(kind, "int") || strings.HasPrefix(kind, "uint"):
		want = "a whole number in range, without quotes"
	case strings.HasPrefix(kind, "[]"):
		want = "a list"
	case kind == "bool":
		want = "true or false, without quotes"
	case kind == "string":
		want = "text, in quotes"
	case strings.HasPrefix(kind, "float"):
		want = "a number, without quotes"
	}
	return fmt.Sprintf("it has a value of type %s where it takes %s", match[1], want)
}

// Signals are those that kubelet evicts on.
var Signals = []string{
	"memory.available", "allocatableMemory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree",
	"containerfs.available", "containerfs.inodesFree", "pid.available",
}

// checkValues returns the first value of the right type that kubelet refuses, or nothing.
func checkValues(c *v1beta1.KubeletConfiguration) string {
	for _, choice := range []struct {
		value   string
		allowed []string
	}{
		{c.CPUManagerPolicy, []string{"none", "static"}},
		{c.MemoryManagerPolicy, []string{"None", "Static", "BestEffort"}},
		{c.TopologyManagerPolicy, []string{"none", "best-effort", "restricted", "single-numa-node"}},
		{c.TopologyManagerScope, []string{"container", "pod"}},
		{c.CgroupDriver, []string{"systemd", "cgroupfs"}},
		{c.HairpinMode, []string{"promiscuous-bridge", "hairpin-veth", "none"}},
	} {
		if choice.value != "" && !slices.Contains(choice.allowed, choice.value) {
			return fmt.Sprintf("%q is none of %v", choice.value, choice.allowed)
		}
	}
	for _, percent := range []*int32{c.ImageGCHighThresholdPercent, c.ImageGCLowThresholdPercent} {
		if percent != nil && (*percent < 0 || *percent > 100) {
			return "a percentage is from 0 to 100"
		}
	}
	if c.MaxPods < 0 {
		return "it cannot be negative"
	}
	reservable := []string{"cpu", "memory", "ephemeral-storage", "pid"}
	return cmp.Or(checkAmounts(c.EvictionHard, Signals, true), checkAmounts(c.EvictionSoft, Signals, true),
		checkAmounts(c.KubeReserved, reservable, false), checkAmounts(c.SystemReserved, reservable, false))
}

var percentage = regexp.MustCompile(`^([0-9]{0,2}(\.[0-9]*)?|100(\.0*)?)%$`)

func checkAmounts(amounts map[string]string, names []string, percents bool) string {
	for _, name := range slices.Sorted(maps.Keys(amounts)) {
		if !slices.Contains(names, name) {
			return fmt.Sprintf("%q is none of %v", name, names)
		}
		if _, err := resource.ParseQuantity(amounts[name]); err != nil && (!percents || !percentage.MatchString(amounts[name])) {
			return fmt.Sprintf("%q, for %s, is no amount: write it like 500Mi", amounts[name], name)
		}
	}
	return ""
}

// Check judges the settings of a pool's node block.
func Check(b *pool.Boot) (warnings []string, faults pool.Faults) {
	report := func(field, message string, fatal bool) {
		if fatal {
			faults.Add(field, "%s", message)
		} else if message != "" {
			warnings = append(warnings, field+": "+message)
		}
	}
	var config map[string]json.RawMessage
	_ = json.Unmarshal(b.Kubelet.Config, &config) // Empty, or known to be an object.
	for _, p := range CheckConfig(config) {
		report("spec.node.kubelet.config."+p.Key, p.Message, p.Fatal)
	}
	for _, flag := range b.Kubelet.Flags {
		problem, fatal := CheckFlag(flag, b.KubernetesVersion)
		report(b.Kubelet.FlagField(flag), problem, fatal)
	}
	return warnings, faults
}

// WithReservedMemory returns a configuration that reserves memory for the pool's number of pods,
// as the image does for its own default. A pool's own figure stays.
func WithReservedMemory(b *pool.Boot) json.RawMessage {
	var known struct {
		MaxPods      int32             `json:"maxPods"`
		KubeReserved map[string]string `json:"kubeReserved"`
	}
	config := map[string]json.RawMessage{}
	if len(b.Kubelet.Config) > 0 && errors.Join(json.Unmarshal(b.Kubelet.Config, &known), json.Unmarshal(b.Kubelet.Config, &config)) != nil {
		return b.Kubelet.Config
	}
	pods := max(b.MaxPods, known.MaxPods)
	if pods <= 0 || known.KubeReserved["memory"] != "" {
		return b.Kubelet.Config
	}
	reserved := map[string]string{"memory": ReservedMemory(pods)}
	maps.Copy(reserved, known.KubeReserved)
	config["kubeReserved"], _ = json.Marshal(reserved) //nolint:errchkjson // It is plain data.
	text, _ := json.Marshal(config)                    //nolint:errchkjson // It was read from JSON.
	return text
}

// ReservedMemory is what EKS's images reserve for so many pods.
func ReservedMemory(pods int32) string { return fmt.Sprintf("%dMi", 255+11*int64(pods)) }
