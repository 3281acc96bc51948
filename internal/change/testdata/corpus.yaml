# Patches to the spec of pooltest's pool. Add to these; never change one.
minimal: ""
arm: "instanceTypes: [m7g.large]"
spot: "instanceTypes: [m6i.large, m5.large], capacityType: Spot, zones: [eu-west-1b]"
nvidia: "image: {variant: NVIDIA, release: 1.33.5-20261201}"
al2: "image: {family: AL2}, kubernetesVersion: '1.32'"
bottlerocket: "image: {family: Bottlerocket}, volumes: {data: {size: 100Gi}}"
windows: "image: {family: Windows}"
ubuntu: "image: {name: ubuntu}"
ignition: "image: {name: flatcar}, userData: {contentFrom: {secretKeyRef: {name: app, key: token}}, mode: Replace}"
custom: "image: {name: appliance}, labels: {a: b}, userData: {content: a}"
rotating: "userData: {content: a, onChange: NewNodesOnly}"
inline: "userData: {contentFrom: {secretKeyRef: {name: app, key: script}}, storage: Inline}"
hardware: "instanceTypes: [t3.xlarge], cpu: {cores: 2, threadsPerCore: 1, credits: Standard}, tenancy: Dedicated, publicAddress: false"
reservation-group: "capacityReservation: {resourceGroupArn: 'arn:group'}"
no-reservation: "capacityReservation: {preference: None}"
everything: >-
  instanceTypes: [p5.48xlarge], capacityType: CapacityBlock, capacityReservation: {id: cr-1}, zones: [eu-west-1a],
  image: {name: golden}, labels: {a: b, c: d}, tags: {e: f, g: h}, maxPods: 58, instanceStore: RAID0,
  taints: [{key: a, value: b, effect: NoSchedule}, {key: a, effect: NoExecute}, {key: c, effect: NoSchedule}],
  volumes: {root: {size: 50Gi, iops: 4000, throughput: 250, kmsKeyId: key},
    additional: [{deviceName: /dev/xvdf, size: 1Ti, type: st1, encrypted: false}, {deviceName: /dev/xvdg, size: 1Gi}]},
  securityGroups: [db, cache], metadataOptions: {hopLimit: 2, tokens: Optional}, placementGroup: close,
  efa: {interfaces: 2}, sshKeyName: ops, detailedMonitoring: true, rollout: {restartedAt: monday},
  node: {
    proxy: {http: 'http://proxy:3128', https: 'http://proxy:3129', noProxy: [.a, .b]},
    trustedCAs: [{name: a, content: $CA}, {name: b, contentFrom: {configMapKeyRef: {name: app, key: ca}}}],
    registryMirrors: [{registry: a.io, endpoints: ['https://a', 'https://b']}, {registry: b.io, endpoints: ['https://b']}],
    kubelet: {config: {kubeReserved: {cpu: 100m}, podPidsLimit: 4096}, flags: [--v=2, --image-gc-high-threshold=80]},
    files: [{path: /a, content: a}, {path: /b, mode: '0755', contentBase64: AAE=}, {path: /c, contentFrom: {secretKeyRef: {name: app, key: token}}}],
    units: [{name: a.service, content: a}, {name: b.timer, content: b}],
    scripts: [{name: b, content: b}, {name: a, content: a}, {name: c, phase: PostJoin, content: c}]},
  userData: {content: a}
