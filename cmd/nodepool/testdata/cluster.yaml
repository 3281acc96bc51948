# A pool whose change waits for a window, and what is left of a deleted one.
- apiVersion: nodepool.crossplane.io/v1alpha1
  kind: NodePool
  metadata: {name: web, namespace: team-a, generation: 2}
  spec: {instanceTypes: [m6i.large], size: {max: 10}, crossplane: {resourceRefs: []}}
  status:
    conditions:
      - {type: Synced, status: "True", reason: ReconcileSuccess, observedGeneration: 2}
      - {type: Valid, status: "True", reason: Valid}
      - {type: Progressing, status: "True", reason: WaitingForWindow, message: the next window opens on Saturday}
    kubernetesVersion: "1.33"
    release: 1.33.4-20261101
    latestRelease: 1.33.5-20261201
    nodes: {total: 3, updated: 0}
    pendingChange: {id: 3f9a1c, action: Roll, fields: [userData], waitingFor: WaitingForWindow, earliestStart: "2026-12-26T02:00:00Z"}
- apiVersion: nodepool.m.crossplane.io/v1alpha1
  kind: LaunchTemplate
  metadata: {name: web, namespace: team-a, labels: &web {nodepool.crossplane.io/pool: web}}
  spec:
    pool: &place {name: web, clusterName: prod, storage: {bucket: data}}
  status:
    atProvider:
      versions:
        - {number: 4, revision: aaaaaaaaaaaaaaaaaaaa}
        - {number: 5, revision: bbbbbbbbbbbbbbbbbbbb, payload: {}, uses: [NodeGroup, Instances]}
        - {number: 6, revision: cccccccccccccccccccc, payload: {}, uses: [Desired]}
- apiVersion: nodepool.m.crossplane.io/v1alpha1
  kind: Object
  metadata: {name: web-bbbbbbbbbbbbbbbbbbbb, namespace: team-a, labels: *web}
  spec: {pool: *place, forProvider: {revision: bbbbbbbbbbbbbbbbbbbb}}
  status: {conditions: [{type: Ready, status: "True", reason: Available}]}
- apiVersion: nodepool.m.crossplane.io/v1alpha1
  kind: NodeGroup
  metadata: {name: web-1, namespace: team-a, labels: *web, annotations: {crossplane.io/external-name: team-a-web-1}}
  spec: {pool: *place, forProvider: {target: {revision: cccccccccccccccccccc}}}
  status:
    atProvider: {state: ACTIVE, desiredSize: 3, nodes: [{revision: bbbbbbbbbbbbbbbbbbbb, count: 2}, {count: 1}]}
- apiVersion: nodepool.m.crossplane.io/v1alpha1
  kind: Object
  metadata:
    name: old-dddddddddddddddddddd
    namespace: team-b
    labels: {nodepool.crossplane.io/pool: old, nodepool.crossplane.io/class: default}
    deletionTimestamp: "2026-12-25T00:00:00Z"
  spec:
    pool: {name: old, clusterName: prod, storage: {bucket: data}}
    forProvider: {revision: dddddddddddddddddddd}
  status: {conditions: [{type: Ready, status: "False", reason: DeletionBlocked, message: an instance can still boot from it}]}
- apiVersion: nodepool.crossplane.io/v1alpha1
  kind: NodePoolClass
  metadata: {name: default}
  spec: &cluster {region: eu-west-1, clusterName: prod}
  status:
    leftBehind:
      - {name: team-a-web-1, namespace: team-a, pool: web} # taken back since
      - &kept {name: team-c-kept-1, namespace: team-c, pool: kept}
- apiVersion: nodepool.crossplane.io/v1alpha1
  kind: NodePoolClass
  metadata: {name: gpu}
  spec: *cluster
  status: {leftBehind: [*kept]}
