# Patches to pooltest's class and pool, and the fingerprint that the first release gave them.
# Add to these; never change one.
everything:
  class: &everything >-
    spec: {node: {scripts: [{name: a, content: a}]}, tags: {a: b}, securityGroupIds: [sg-2, sg-1], attachClusterSecurityGroup: false,
      defaults: {image: {name: ubuntu, release: Latest}, labels: {a: b}, taints: [{key: a, effect: NoSchedule}], tags: {c: d},
        volumes: {root: {size: 9Gi}}, securityGroups: [cache, db], metadataOptions: {hopLimit: 2}, maxPods: 9, instanceStore: RAID0,
        capacityReservation: {id: cr-1}, placementGroup: p, efa: {}, zones: [eu-west-1a], sshKeyName: k, detailedMonitoring: true,
        rollout: {restartedAt: monday}}}
  pool: ""
  fingerprint: iTsPvgQng6jRmYZFr5bRp3AVeduFk8lgd6bytu3Vl-koaDUYxDnssxXSJVcTSBu3R1XTZUgXNeASTutU@1.33
overridden:
  class: *everything
  pool: >-
    image: {name: golden}, labels: {a: c}, taints: [], tags: {c: e}, volumes: {root: {size: 8Gi}}, securityGroups: [],
    metadataOptions: {hopLimit: 1}, maxPods: 8, instanceStore: Mount, capacityReservation: {id: cr-2}, placementGroup: q,
    efa: {interfaces: 2}, sshKeyName: l, detailedMonitoring: false, rollout: {restartedAt: friday}
  fingerprint: i8EovnrEgJsxrjfqpLboe9jSk1OCtccFlPnVxFx2skabJVcTSBu3RLiiZ2yfN3VbTkQH
joined-by-eks:
  class: >-
    spec: {node: {scripts: [{name: a, content: a}]}, tags: {a: b}, securityGroupIds: [sg-2, sg-1], attachClusterSecurityGroup: false,
      defaults: {image: {name: ubuntu, release: Latest}, labels: {a: b}, taints: [{key: a, effect: NoSchedule}], tags: {c: d},
        volumes: {root: {size: 29Gi}}, securityGroups: [cache, db], metadataOptions: {hopLimit: 2}, maxPods: 9, instanceStore: RAID0,
        capacityReservation: {id: cr-1}, placementGroup: p, efa: {}, zones: [eu-west-1a], sshKeyName: k, detailedMonitoring: true,
        rollout: {restartedAt: monday}}}
  pool: "image: {family: AL2023}"
  fingerprint: vsGRg6jRmYZFr5bRp3AVeduFk8lgd6bytu3VxDnssxXSSBu3R1XTZy-X
