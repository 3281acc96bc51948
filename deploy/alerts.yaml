# Prometheus rules for the metrics of provider-nodepool. With the Prometheus
# Operator, this file is the spec of a PrometheusRule.
#
# Each rule takes the max over replicas, so a pool has one alert, which lasts
# through a restart of the provider.
groups:
  - name: nodepool
    rules:
      - alert: NodePoolRolloutFailed
        expr: max by (pool_namespace, pool, reason) (max_over_time(nodepool_pool_trouble{reason=~"RolloutFailed|CreationFailed"}[3m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} cannot bring up its new nodes"
          description: "Nothing is tried again until the pool is edited or rollout.override asks for it. For the cause: nodepool status -n {{ $labels.pool_namespace }} {{ $labels.pool }}"

      # The pool's own deadline has passed by then.
      - alert: NodePoolDrainBlocked
        expr: max by (pool_namespace, pool) (max_over_time(nodepool_pool_trouble{reason="DrainBlocked"}[3m]))
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} cannot drain its nodes"
          description: "No pod is forced out, and the nodes stay cordoned. For the pods and budgets in the way: nodepool status -n {{ $labels.pool_namespace }} {{ $labels.pool }}"

      # An API server may be away for some minutes while EKS upgrades it.
      - alert: NodePoolClusterUnreachable
        expr: max by (pool_namespace, pool) (max_over_time(nodepool_pool_trouble{reason="ClusterUnreachable"}[3m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} waits for a cluster that the provider cannot reach"
          description: "No node is drained or removed meanwhile. For the cause, see the ClusterAccess condition of the pool's class: kubectl describe nodepoolclass"

      # The provider restores an object as soon as it finds it gone, if it can.
      - alert: NodePoolObjectMissing
        expr: max by (pool_namespace, pool, reason) (max_over_time(nodepool_pool_trouble{reason=~"ObjectMissing|PayloadSecretAltered"}[3m]))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} lacks its user data in S3"
          description: "No new node of that revision can join. For the object and the fix: nodepool status -n {{ $labels.pool_namespace }} {{ $labels.pool }}"

      # Every teardown is blocked for as long as its nodes take to drain.
      - alert: NodePoolDeletionBlocked
        expr: max by (pool_namespace, pool) (max_over_time(nodepool_pool_trouble{reason=~"DeletionBlocked|DeletionFailed|DeletionUnconfirmed"}[3m]))
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} has had a deletion blocked for an hour"
          description: "The pool itself may have gone. For what is kept, and why: kubectl describe -n {{ $labels.pool_namespace }} nodepoolparts -l nodepool.crossplane.io/pool={{ $labels.pool }}"

      # A commit that brings a pool and its Secret may be synced in two steps.
      - alert: NodePoolInvalid
        expr: max by (pool_namespace, pool) (max_over_time(nodepool_pool_trouble{reason="Invalid"}[3m]))
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} is invalid"
          description: "Its nodes keep running, but it takes no edit and no patch. For the field and the fix: nodepool status -n {{ $labels.pool_namespace }} {{ $labels.pool }}"

      # A lack of capacity often passes.
      - alert: NodePoolGroupDegraded
        expr: max by (pool_namespace, pool) (max_over_time(nodepool_pool_trouble{reason="NodeGroupDegraded"}[3m]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "EKS reports a node group of NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} as degraded"
          description: "It may be unable to start nodes. For EKS's issues: nodepool status -n {{ $labels.pool_namespace }} {{ $labels.pool }}"

      # A pool that waits for its turn gets there by itself.
      - alert: NodePoolBehind
        expr: max by (class, pool_namespace, pool) (max_over_time(nodepool_pool_behind{reason!~"WaitingFor(Stage|Window|Slot)"}[3m]))
        for: 1d
        labels:
          severity: warning
        annotations:
          summary: "NodePool {{ $labels.pool_namespace }}/{{ $labels.pool }} stays on a release that class {{ $labels.class }} blocks, or requires a newer one than"
          description: "For what keeps it there: nodepool get -n {{ $labels.pool_namespace }}"
