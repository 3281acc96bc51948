package fields_test

import (
	"regexp"
	"strings"

	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/pool/pooltest"
)

// An edit is a patch to a spec in which <a|b> is a before the edit, and b after.
// What follows "&" is a patch to the pool where the edit is of the class, and what
// follows another is a patch to the class's status.
type edit string

func (e edit) side(after bool) string {
	if after {
		return choice.ReplaceAllString(string(e), "$2")
	}
	return choice.ReplaceAllString(string(e), "$1")
}

var choice = regexp.MustCompile(`<([^|]*)\|([^>]*)>`)

// olderRelease is older than the newest that pooltest's class knows.
const olderRelease = "1.33.4-20261101"

// Content that a node could run.
const (
	script = `"#!/bin/sh\n"`
	unit   = `"[Unit]\nDescription=a"`
)

// content adds to pooltest's Secret what only these edits read.
func content() pool.Content {
	all := pooltest.Content()
	secret := all[pool.Ref{Kind: pool.KindSecret, Name: "app"}]
	secret["unit-a"], secret["unit-b"] = []byte("[Unit]\nDescription=a"), []byte("[Unit]\nDescription=b")
	return all
}

var windowEdits = map[string]edit{
	"schedule": "rollout: {maintenanceWindows: [{schedule: 0 <1|2> * * *, duration: 1h}]}",
	"duration": "rollout: {maintenanceWindows: [{schedule: 0 1 * * *, duration: <1|2>h}]}",
	"timeZone": "rollout: {maintenanceWindows: [{schedule: 0 1 * * *, duration: 1h, timeZone: <UTC|Asia/Tokyo>}]}",
}

func poolEdits() map[string]edit {
	edits := map[string]edit{
		"instanceTypes":       "instanceTypes: [m6i.large<|, m5.large>]",
		"size.min":            "size: {min: <1|2>}",
		"size.max":            "size: {max: <1|2>}",
		"size.initial":        "size: {initial: <1|2>}",
		"capacityType":        "<|capacityType: Spot>",
		"zones":               "<|zones: [eu-west-1a]>",
		"nodeRole":            "<|nodeRole: windows>",
		"subnets":             "<|subnets: public>",
		"kubernetesVersion":   `kubernetesVersion: "1.<32|33>"`,
		"image.family":        "<|image: {family: Bottlerocket}>",
		"image.variant":       "<|image: {variant: NVIDIA}>",
		"image.name":          "image: {name: <golden|nightly>}",
		"image.release":       "<|image: {release: 1.33.6-20270101}>",
		"labels":              "labels: {a: <a|b>}",
		"taints.key":          "taints: [{key: <a|b>, effect: NoExecute}]",
		"taints.value":        "taints: [{key: a, value: <a|b>, effect: NoExecute}]",
		"taints.effect":       "taints: [{key: a, effect: No<Execute|Schedule>}]",
		"tags":                "tags: {a: <a|b>}",
		"maxPods":             "<|maxPods: 9>",
		"securityGroups":      "<|securityGroups: [db]>",
		"repair.enabled":      "<|repair: {enabled: true}>",
		"instanceStore":       "<|instanceStore: RAID0>",
		"placementGroup":      "<|placementGroup: a>",
		"efa.interfaces":      "zones: [eu-west-1a], efa: {interfaces: <1|2>}",
		"efa.only":            "zones: [eu-west-1a], efa: {interfaces: 1<|, only: true>}",
		"publicAddress":       "<|publicAddress: true>",
		"tenancy":             "<|tenancy: Dedicated>",
		"cpu.cores":           "cpu: {cores: <1|2>, threadsPerCore: 1}",
		"cpu.threadsPerCore":  "cpu: {cores: 1, threadsPerCore: <1|2>}",
		"cpu.credits":         "instanceTypes: [t3.large]<|, cpu: {credits: Standard}>",
		"repair.maxParallel":  "repair: {enabled: true<|, maxParallel: 2>}",
		"repair.maxUnhealthy": "repair: {enabled: true<|, maxUnhealthy: 20%>}",
		"sshKeyName":          "<|sshKeyName: a>",
		"deletionPolicy":      "<|deletionPolicy: Orphan>",

		"detailedMonitoring":                   "<|detailedMonitoring: true>",
		"revisionHistoryLimit":                 "<|revisionHistoryLimit: 0>",
		"volumes.additional.deviceName":        "volumes: {additional: [{deviceName: sd<f|g>, size: 1Gi}]}",
		"metadataOptions.hopLimit":             "<|metadataOptions: {hopLimit: 2}>",
		"metadataOptions.tokens":               "<|metadataOptions: {tokens: Optional}>",
		"capacityReservation.id":               "<|capacityReservation: {id: cr-1}>",
		"capacityReservation.resourceGroupArn": "<|capacityReservation: {resourceGroupArn: 'arn:a'}>",
		"capacityReservation.preference":       "<|capacityReservation: {preference: None}>",

		"rollout.maxUnavailable":   "<|rollout: {maxUnavailable: 2}>",
		"rollout.strategy":         "<|rollout: {strategy: Minimal}>",
		"rollout.soak":             "<|rollout: {soak: 30m}>",
		"rollout.deadline":         "<|rollout: {deadline: 30m}>",
		"rollout.onFailure":        "<|rollout: {onFailure: Rollback}>",
		"rollout.approval":         "<|rollout: {approval: Manual}>",
		"rollout.approved":         "<|rollout: {approved: abcdef}>",
		"rollout.paused":           "<|rollout: {paused: true}>",
		"rollout.restartedAt":      "<|rollout: {restartedAt: now}>",
		"rollout.override.change":  "<|rollout: {override: {change: abcdef}}>",
		"rollout.override.attempt": "rollout: {override: {change: abcdef, attempt: <1|2>}}",
		"rollout.override.force":   "rollout: {override: {change: abcdef<|, force: true>}}",

		"node.proxy.http":                "node: {proxy: {http: 'http://<a|b>'}}",
		"node.proxy.https":               "node: {proxy: {https: 'http://<a|b>'}}",
		"node.proxy.noProxy":             "node: {proxy: {https: 'http://a', noProxy: [<a|b>]}}",
		"node.trustedCAs.name":           "node: {trustedCAs: [{name: <a|b>, content: $CA}]}",
		"node.trustedCAs.content":        "<|node: {trustedCAs: [{name: a, content: $CA}]}>",
		"node.trustedCAs.contentFrom":    "<|node: {trustedCAs: [{name: a, contentFrom: {configMapKeyRef: {name: app, key: ca}}}]}>",
		"node.registryMirrors.registry":  "node: {registryMirrors: [{registry: <a|b>.io, endpoints: ['https://a']}]}",
		"node.registryMirrors.endpoints": "node: {registryMirrors: [{registry: a.io, endpoints: ['https://<a|b>']}]}",
		"node.kubelet.config":            "node: {kubelet: {config: {podPidsLimit: <1|2>}}}",
		"node.kubelet.flags":             "node: {kubelet: {flags: [--v=<1|2>]}}",
		"node.files.path":                "node: {files: [{path: /<a|b>, content: a}]}",
		"node.files.mode":                "node: {files: [{path: /a, content: a<|, mode: '0600'>}]}",
		"node.files.contentBase64":       "node: {files: [{path: /a, contentBase64: <AAAA|BBBB>}]}",
		"node.units.name":                "node: {units: [{name: <a|b>.service, content: " + unit + "}]}",
		"node.units.content":             `node: {units: [{name: a.service, content: "[Unit]\nDescription=<a|b>"}]}`,
		"node.units.contentFrom":         "node: {units: [{name: a.service, contentFrom: {secretKeyRef: {name: app, key: unit-<a|b>}}}]}",
		"node.scripts.name":              "node: {scripts: [{name: <a|b>, content: a}]}",
		"node.scripts.phase":             "node: {scripts: [{name: a, content: a<|, phase: PostJoin>}]}",

		"userData.mode":     "image: {name: golden}, userData: {content: " + script + "<|, mode: Replace>}",
		"userData.storage":  "<|userData: {storage: S3}>",
		"userData.onChange": "userData: {content: " + script + "<|, onChange: NewNodesOnly>}",
	}
	const override = "repair: {enabled: true, overrides: [{condition: A, reason: B, waitMinutes: 10, action: Reboot}]}"
	for field, values := range map[string][2]string{"condition": {"A", "C"}, "reason": {"B", "C"}, "waitMinutes": {"10", "20"}, "action": {"Reboot", "Replace"}} {
		edits["repair.overrides."+field] = edit(strings.Replace(override, ": "+values[0], ": <"+values[0]+"|"+values[1]+">", 1))
	}
	within := func(around, inner string) edit { return edit(strings.Replace(around, "%", inner, 1)) }
	for field, around := range map[string]string{
		"node.files":   "node: {files: [{path: /a, %}]}",
		"node.scripts": "node: {scripts: [{name: a, %}]}", "userData": "userData: {%}",
	} {
		edits[field+".content"] = within(around, `content: "#!/bin/sh\necho <a|b>"`)
		edits[field+".contentFrom"] = within(around, "contentFrom: {secretKeyRef: {name: app, key: <script|other>}}")
	}
	for volume, around := range map[string]string{
		"root": "volumes: {root: {%}}", "data": "image: {family: Bottlerocket}, volumes: {data: {%}}", "additional": "volumes: {additional: [{deviceName: sdf, %}]}",
	} {
		edits["volumes."+volume+".size"] = within(around, "size: <28|29>Gi")
		for field, value := range map[string]string{"type": "gp2", "iops": "4000", "throughput": "200", "encrypted": "false", "kmsKeyId": "a", "snapshotId": "snap-1"} {
			edits["volumes."+volume+"."+field] = within(around, "size: 29Gi<|, "+field+": "+value+">")
		}
	}
	for field, e := range windowEdits {
		edits["rollout.maintenanceWindows."+field] = e
	}
	return edits
}

func classEdits() map[string]edit {
	edits := map[string]edit{
		"clusterAccess.source":              "<|clusterAccess: {source: EKS}>",
		"clusterAccess.secretRef.namespace": "clusterAccess: {source: Secret, secretRef: {namespace: <a|b>, name: a, key: a}}",
		"clusterAccess.secretRef.name":      "clusterAccess: {source: Secret, secretRef: {namespace: a, name: <a|b>, key: a}}",
		"clusterAccess.secretRef.key":       "clusterAccess: {source: Secret, secretRef: {namespace: a, name: a, key: <a|b>}}",
		"providerConfigRef.name":            "<|providerConfigRef: {name: other}>",
		"nodeRoleArn":                       "<|nodeRoleArn: 'arn:aws:iam::111122223333:role/other'>",
		"subnetIds":                         "<|subnetIds: [subnet-a, subnet-b, subnet-c]>",
		"optionalNodeRoles.arn":             "optionalNodeRoles: [{name: a, arn: 'arn:aws:iam::111122223333:role/<a|b>'}] & nodeRole: a",
		"optionalNodeRoles.name":            "optionalNodeRoles: [{name: <a|b>, arn: 'arn:aws:iam::111122223333:role/a'}]",
		"optionalSubnets.ids":               "optionalSubnets: [{name: a, ids: [subnet-<a|c>]}] & subnets: a",
		"optionalSubnets.name":              "optionalSubnets: [{name: <a|b>, ids: [subnet-c]}]",
		"handovers.nodeGroup":               "handovers: [{nodeGroup: <a|b>, to: team-a/web}]",
		"handovers.to":                      "handovers: [{nodeGroup: a, to: team-a/<api|web>}]",
		"securityGroupIds":                  "<|securityGroupIds: [sg-1]>",
		"attachClusterSecurityGroup":        "securityGroupIds: [sg-1]<|, attachClusterSecurityGroup: false>",
		"optionalSecurityGroups.id":         "optionalSecurityGroups: [{name: db, id: sg-<1|2>}] & securityGroups: [db]",
		"optionalSecurityGroups.name":       "optionalSecurityGroups: [{name: <a|b>, id: sg-1}]",
		"images.name":                       "images: [{name: <a|b>, family: AL2023, id: ami-1}]",
		"images.family":                     "images: [{name: a, family: <AL2023|Ubuntu>, id: ami-1}] & image: {name: a}",
		"images.id":                         "images: [{name: a, family: AL2023, id: ami-<1|2>}] & image: {name: a}",
		"images.ssmParameter":               "images: [{name: nightly, family: AL2023, ssmParameter: /<a|b>}] & image: {name: nightly}",
		"tags":                              "tags: {a: <a|b>}",
		"policy.namespaces":                 "<|policy: {namespaces: [team-a]}>",
		"policy.instanceTypes":              "<|policy: {instanceTypes: [m6i.large]}>",
		"policy.maxSize":                    "<|policy: {maxSize: 10}>",
		"policy.allow":                      "<|policy: {allow: []}>",
		"rollout.maxConcurrent":             "<|rollout: {maxConcurrent: 1}>",
		"rollout.paused":                    "<|rollout: {paused: true}>",
		"releases.follow.className":         "releases: {follow: {className: <a|b>}}",
		"releases.follow.soak":              "releases: {follow: {className: a, soak: <1|2>h}}",
		"releases.blocked":                  "<|releases: {blocked: [" + olderRelease + "]}> & image: {release: " + olderRelease + "}",
	}
	const pinned, due = "image: {release: " + olderRelease + "}", "required: [{due: true}]"
	const kept, older = "image: {name: nightly}", "required: [{<|older: [ami-0001]>}]"
	for field, e := range map[string]edit{
		"family":  `[{family: <Bottlerocket|AL2023>, release: "20261201"}]} & ` + pinned + " & " + due,
		"release": `[{family: AL2023, release: "2026<11|12>01"}]} & ` + pinned + " & " + due,
		"by":      `[{family: AL2023, release: "20261201", by: "<2999|2000>-01-01T00:00:00Z"}]} & ` + pinned + " & required: [{due: <false|true>}]",
		"image":   `[{image: <golden|nightly>, id: ami-0002}]} & ` + kept + " & " + older,
		"id":      `[{image: nightly, id: ami-000<1|2>}]} & ` + kept + " & " + older,
	} {
		edits["releases.required."+field] = "releases: {required: " + e
	}
	for field, e := range map[string]edit{
		"name": "name: <a|b>", "soak": "name: a, soak: <1|2>h", "namespaces": "name: a, namespaces: [<a|b>]",
		"selector.matchLabels":               "name: a, selector: {matchLabels: {a: <a|b>}}",
		"selector.matchExpressions.key":      "name: a, selector: {matchExpressions: [{key: <a|b>, operator: Exists}]}",
		"selector.matchExpressions.operator": "name: a, selector: {matchExpressions: [{key: a, operator: <Exists|DoesNotExist>}]}",
		"selector.matchExpressions.values":   "name: a, selector: {matchExpressions: [{key: a, operator: In, values: [<a|b>]}]}",
	} {
		edits["rollout.stages."+field] = "rollout: {stages: [{" + e + "}]}"
	}
	for field, e := range windowEdits {
		edits["rollout.maintenanceWindows."+field] = e
	}
	for field, e := range poolEdits() {
		edits["defaults."+field] = "defaults: {" + e + "}"
		if field == "cpu.credits" {
			edits["defaults."+field] = "defaults: {<|cpu: {credits: Standard}>} & instanceTypes: [t3.large]"
		}
		if strings.HasPrefix(field, "node.") {
			edits[field] = e
		}
	}
	return edits
}
