// Package argocd judges objects as Argo CD does, with the health checks that
// deploy/argocd ships.
package argocd

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/tool"
)

// What a health check can say.
const (
	Healthy     = "Healthy"
	Progressing = "Progressing"
	Suspended   = "Suspended"
	Degraded    = "Degraded"
	// Unknown is Argo CD's word for a check that failed to run.
	Unknown = "Unknown"
)

const (
	patchFile = "deploy/argocd/argocd-cm.yaml"
	keyPrefix = "resource.customizations.health."
)

// Health returns what Argo CD would show for a NodePool, a NodePoolClaim or a
// NodePoolClass, typed or unstructured. If the check cannot run, the status is
// Unknown and the message says why.
func Health(object any) (status, message string) {
	status, message, err := check(patchFile, object)
	if err != nil {
		return Unknown, err.Error()
	}
	return status, message
}

func check(file string, object any) (status, message string, err error) {
	u := &unstructured.Unstructured{}
	text, err := json.Marshal(object)
	if err == nil {
		err = json.Unmarshal(text, &u.Object)
	}
	if err != nil {
		return "", "", err
	}
	// A client leaves the kind out of typed objects.
	switch object.(type) {
	case *api.NodePool:
		u.SetGroupVersionKind(api.GroupVersion.WithKind(api.NodePoolKind))
	case *api.NodePoolClass:
		u.SetGroupVersionKind(api.GroupVersion.WithKind(api.NodePoolClassKind))
	}

	checks, err := readChecks(file)
	if err != nil {
		return "", "", err
	}
	key := keyPrefix + u.GroupVersionKind().Group + "_" + u.GetKind()
	if checks[key] == "" {
		return "", "", fmt.Errorf("%s has no key %s", file, key)
	}
	return run(checks[key], u.Object)
}

func readChecks(file string) (map[string]string, error) {
	root, err := tool.Root()
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(filepath.Join(root, file))
	if err != nil {
		return nil, err
	}
	var patch struct {
		Data map[string]string `json:"data"`
	}
	err = yaml.Unmarshal(text, &patch)
	return patch.Data, err
}

// run opens no library that Argo CD leaves closed by default, such as string.
func run(script string, object map[string]any) (status, message string, err error) {
	vm := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer vm.Close()
	lua.OpenBase(vm)
	lua.OpenTable(vm)
	vm.SetGlobal("obj", toLua(vm, object))
	if err := vm.DoString(script); err != nil {
		return "", "", err
	}
	result, ok := vm.Get(-1).(*lua.LTable)
	if !ok {
		return "", "", fmt.Errorf("the check returned a %s, not a table", vm.Get(-1).Type())
	}
	return lua.LVAsString(result.RawGetString("status")), lua.LVAsString(result.RawGetString("message")), nil
}

func toLua(vm *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case float64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case []any:
		table := vm.NewTable()
		for _, item := range value {
			table.Append(toLua(vm, item))
		}
		return table
	case map[string]any:
		table := vm.NewTable()
		for key, item := range value {
			table.RawSetString(key, toLua(vm, item))
		}
		return table
	default:
		return lua.LNil
	}
}
