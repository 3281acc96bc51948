package drain

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestAPodIsStrandedIfNoOtherNodeFitsIt(t *testing.T) {
	const isReady = "status: {conditions: [{type: Ready, status: 'True'}]}"
	view := View{Namespace: "a", Nodes: map[string][]*corev1.Node{}}
	for instance, text := range map[string]string{
		"old":      "{metadata: {name: old, labels: {group: old, cores: '2'}}, " + isReady + "}",
		"new":      "{metadata: {name: new, labels: {group: new, cores: '8'}}, spec: {taints: [{key: soft, effect: PreferNoSchedule}]}, " + isReady + "}",
		"gpu":      "{metadata: {name: gpu, labels: {group: gpu}}, spec: {taints: [{key: gpu, effect: NoExecute}]}, " + isReady + "}",
		"cordoned": "{metadata: {name: cordoned, labels: {group: cordoned}}, spec: {unschedulable: true}, " + isReady + "}",
		"dead":     "{metadata: {name: dead, labels: {group: dead}}}",
	} {
		node := &corev1.Node{}
		if err := yaml.UnmarshalStrict([]byte(text), node); err != nil {
			t.Fatal(err)
		}
		view.Nodes[instance] = []*corev1.Node{node}
	}
	terms := func(list string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [" + list + "]}}}"
	}
	const onOld = "{matchExpressions: [{key: group, operator: In, values: [old]}]}"
	for spec, stranded := range map[string]bool{
		"":                                false,
		"nodeSelector: {group: old}":      true,
		"nodeSelector: {group: cordoned}": true,
		"nodeSelector: {group: dead}":     true,
		"nodeSelector: {group: gpu}":      true,
		"nodeSelector: {group: gpu}, tolerations: [{key: gpu, operator: Exists, tolerationSeconds: 5}]": false,
		"affinity: {podAntiAffinity: {}}": false,

		terms(onOld): true,
		terms("{}"):  true,
		terms(onOld + ", {matchExpressions: [{key: cores, operator: Gt, values: ['4']}]}"):                  false,
		terms("{matchExpressions: [{key: group, operator: Exists}, {key: cores, operator: DoesNotExist}]}"): true,
		terms("{matchFields: [{key: metadata.name, operator: In, values: [old]}]}"):                         true,
		terms("{matchFields: [{key: metadata.name, operator: NotIn, values: [old]}]}"):                      false,
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte("{metadata: {namespace: a, name: b}, spec: {"+spec+"}}"), &pod); err != nil {
			t.Fatal(err)
		}
		pods, text := view.Stranded([]Member{{Instance: "old", Node: view.Nodes["old"][0], Pods: []corev1.Pod{pod}}}, time.Now())
		if (len(pods) > 0) != stranded || (text == "pod a/b") != stranded {
			t.Errorf("%s: got %q, want stranded to be %t", spec, text, stranded)
		}
	}
}
