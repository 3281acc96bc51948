---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodegroups.nodepool.m.crossplane.io
spec:
  group: nodepool.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - nodepoolparts
    kind: NodeGroup
    listKind: NodeGroupList
    plural: nodegroups
    singular: nodegroup
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Synced')].status
      name: SYNCED
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .metadata.annotations.crossplane\.io/external-name
      name: EXTERNAL-NAME
      type: string
    - jsonPath: .status.atProvider.state
      name: STATE
      type: string
    - jsonPath: .status.atProvider.progress.reason
      name: PROGRESS
      type: string
    - jsonPath: .status.atProvider.revision
      name: REVISION
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A NodeGroup is an EKS managed node group. Its external name is
          its name in EKS.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: NodeGroupSpec is the desired state of a NodeGroup.
            properties:
              forProvider:
                description: ForProvider describes the group.
                properties:
                  amiType:
                    description: AMIType is EKS's name of its image, or CUSTOM where
                      the template has an AMI.
                    type: string
                  capacityType:
                    description: CapacityType is how instances are bought.
                    enum:
                    - OnDemand
                    - Spot
                    - CapacityBlock
                    type: string
                  drain:
                    description: Drain says how pods leave its nodes.
                    properties:
                      clusterAccess:
                        description: |-
                          ClusterAccess is true if the class had cluster access when this was composed.
                          No node is then removed while the class is missing.
                        type: boolean
                      deadline:
                        description: |-
                          Deadline is how long new nodes may take to be healthy, and each batch to drain.
                          The default is an hour.
                        type: string
                    type: object
                  instanceTypes:
                    description: InstanceTypes are the types to launch, unless the
                      template has one.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  nodeRoleArn:
                    description: NodeRoleARN is the nodes' IAM role.
                    type: string
                  scaling:
                    description: Scaling bounds the group.
                    properties:
                      initial:
                        description: Initial is the size at creation, unless the group
                          succeeds another.
                        format: int32
                        type: integer
                      max:
                        description: Max is the greatest number of nodes.
                        format: int32
                        type: integer
                      min:
                        description: Min is the least number of nodes.
                        format: int32
                        type: integer
                    required:
                    - initial
                    - max
                    - min
                    type: object
                  standing:
                    description: Standing is the pool's within its class. Only the
                      group with a target has it.
                    properties:
                      basis:
                        description: Basis identifies the spec and the facts of the
                          class that the pool was composed from.
                        type: string
                      image:
                        description: Image is the name of the class's image that it
                          runs, if it runs one.
                        type: string
                      invalid:
                        description: Invalid is the reason of the pool's Valid condition,
                          while that is false.
                        type: string
                      invalidByClass:
                        description: InvalidByClass is true if it became invalid when
                          its class changed.
                        type: boolean
                      keeps:
                        description: Keeps is true if it stays on the release that
                          it runs.
                        type: boolean
                      pinned:
                        description: Pinned is true if it pins a release.
                        type: boolean
                      stage:
                        description: Stage is the pool's. It is unset for one that
                          matches none.
                        type: string
                    type: object
                  subnetIds:
                    description: SubnetIDs are where nodes start.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  target:
                    description: |-
                      Target is what the nodes should be. A group without one is outgoing: it is
                      never created, and only its bounds are kept, until its successor serves.
                    properties:
                      firstRelease:
                        description: |-
                          FirstRelease is the one to take where EKS would take the newest: for a new group, or
                          a new Kubernetes version.
                        type: string
                      gate:
                        description: Gate says when a roll or a replacement may start,
                          and how it ends.
                        properties:
                          blockedRelease:
                            description: BlockedRelease is the release that new nodes
                              would get, if the class blocks it. None then starts.
                            type: string
                          change:
                            description: Change identifies the target, for an override.
                            type: string
                          classChange:
                            description: |-
                              ClassChange identifies what the class asks for, if fromClass is true. It tells
                              a class edit that was withdrawn from one that the pool has added its own to.
                            type: string
                          forceEdit:
                            description: ForceEdit is the pool's override, if it lets
                              a lower max, or a NoExecute taint, apply without a drain.
                            properties:
                              attempt:
                                description: Attempt is raised to try again. The default
                                  is 1.
                                format: int32
                                minimum: 1
                                type: integer
                              change:
                                description: Change is the ID in status.pendingChange,
                                  or the one that a blocked drain gives.
                                pattern: ^[0-9a-f]{6}$
                                type: string
                              force:
                                description: Force replaces nodes even if a disruption
                                  budget keeps pods from draining.
                                type: boolean
                            required:
                            - change
                            type: object
                          fromClass:
                            description: |-
                              FromClass is true if the class is among the causes of the change. It then
                              waits while such a change has failed on another pool of the class.
                            type: boolean
                          held:
                            description: |-
                              Held keeps it from starting, and no override passes it. It is set while the
                              target may be out of date, because the pool is invalid or its class unread.
                            type: boolean
                          maintenanceWindows:
                            description: MaintenanceWindows are when it may start.
                              None means at any time.
                            items:
                              description: A MaintenanceWindow is a recurring time
                                in which changes may start.
                              properties:
                                duration:
                                  description: Duration is how long it stays open,
                                    such as 2h or 90m.
                                  maxLength: 16
                                  pattern: ^([0-9]+[hms])+$
                                  type: string
                                schedule:
                                  description: Schedule is when the window opens,
                                    as five cron fields.
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                timeZone:
                                  description: TimeZone is an IANA name such as Europe/Berlin.
                                    The default is UTC.
                                  maxLength: 63
                                  type: string
                              required:
                              - duration
                              - schedule
                              type: object
                            type: array
                            x-kubernetes-list-type: atomic
                          maxConcurrent:
                            description: MaxConcurrent is how many pools of the class
                              may roll at once.
                            format: int32
                            type: integer
                          needsApproval:
                            description: NeedsApproval keeps the outgoing group after
                              that.
                            type: boolean
                          override:
                            description: Override is the pool's, if it names this
                              change.
                            properties:
                              attempt:
                                description: Attempt is raised to try again. The default
                                  is 1.
                                format: int32
                                minimum: 1
                                type: integer
                              change:
                                description: Change is the ID in status.pendingChange,
                                  or the one that a blocked drain gives.
                                pattern: ^[0-9a-f]{6}$
                                type: string
                              force:
                                description: Force replaces nodes even if a disruption
                                  budget keeps pods from draining.
                                type: boolean
                            required:
                            - change
                            type: object
                          paused:
                            description: Paused keeps it from starting, and keeps
                              an outgoing group from being drained or deleted.
                            type: boolean
                          rollback:
                            description: Rollback returns to the last good target
                              if the change fails.
                            type: boolean
                          soak:
                            description: Soak is how long the outgoing group is kept
                              once it is drained.
                            type: string
                        required:
                        - change
                        - maxConcurrent
                        type: object
                      hints:
                        additionalProperties:
                          type: string
                        description: |-
                          Hints tell Cluster Autoscaler what a node of an empty group would have. Each is a
                          tag of the Auto Scaling group, less the prefix of a node template.
                        type: object
                      kubernetesVersion:
                        description: KubernetesVersion is the version of EKS's image.
                          Unset keeps what runs.
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels are the nodes' labels.
                        type: object
                      pace:
                        description: Pace is how fast EKS replaces nodes.
                        properties:
                          maxUnavailable:
                            description: MaxUnavailable is the number of nodes at
                              once.
                            format: int32
                            type: integer
                          maxUnavailablePercent:
                            description: MaxUnavailablePercent is their share instead.
                            format: int32
                            type: integer
                          minimal:
                            description: Minimal frees capacity before it launches
                              more.
                            type: boolean
                        type: object
                      release:
                        description: Release is the release of EKS's image. Unset
                          keeps what runs.
                        type: string
                      repair:
                        description: Repair lets EKS replace unhealthy nodes.
                        type: boolean
                      repairRules:
                        description: RepairRules has the limits and overrides of repair,
                          if there are any.
                        properties:
                          enabled:
                            description: Enabled is false by default.
                            type: boolean
                          maxParallel:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxParallel is how many nodes are repaired
                              at once: a number, or a percentage such as "20%".'
                            x-kubernetes-int-or-string: true
                          maxUnhealthy:
                            anyOf:
                            - type: integer
                            - type: string
                            description: 'MaxUnhealthy stops repairs while more nodes
                              than this are unhealthy: a number, or a percentage.'
                            x-kubernetes-int-or-string: true
                          overrides:
                            description: Overrides change what EKS does about some
                              faults.
                            items:
                              description: A RepairOverride says what to do about
                                one fault that the node monitoring agent reports.
                              properties:
                                action:
                                  description: Action is what EKS then does.
                                  enum:
                                  - Replace
                                  - Reboot
                                  - NoAction
                                  type: string
                                condition:
                                  description: Condition is the Node's condition,
                                    such as AcceleratedHardwareReady.
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                reason:
                                  description: Reason is that condition's, such as
                                    NvidiaXID13Error.
                                  maxLength: 128
                                  minLength: 1
                                  type: string
                                waitMinutes:
                                  description: WaitMinutes is how long the fault must
                                    last.
                                  format: int32
                                  maximum: 1440
                                  minimum: 1
                                  type: integer
                              required:
                              - action
                              - condition
                              - reason
                              - waitMinutes
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      revision:
                        description: Revision is the revision of the pool's template
                          to launch.
                        pattern: ^[0-9a-f]{20}$
                        type: string
                      tags:
                        additionalProperties:
                          type: string
                        description: Tags go on the group and its Auto Scaling group.
                        type: object
                      taints:
                        description: Taints are the nodes' taints.
                        items:
                          description: A Taint keeps pods that do not tolerate it
                            off a node.
                          properties:
                            effect:
                              description: Effect is what happens to pods that do
                                not tolerate the taint.
                              enum:
                              - NoSchedule
                              - PreferNoSchedule
                              - NoExecute
                              type: string
                            key:
                              description: Key is the taint's key.
                              maxLength: 63
                              minLength: 1
                              type: string
                            value:
                              description: Value is the taint's value.
                              maxLength: 63
                              type: string
                          required:
                          - effect
                          - key
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - gate
                    - pace
                    - revision
                    type: object
                required:
                - amiType
                - capacityType
                - nodeRoleArn
                - scaling
                - subnetIds
                type: object
              managementPolicies:
                default:
                - '*'
                description: ManagementPolicies are the actions that the provider
                  may take.
                items:
                  description: |-
                    A ManagementAction represents an action that the Crossplane controllers
                    can take on an external resource.
                  enum:
                  - Observe
                  - Create
                  - Update
                  - Delete
                  - LateInitialize
                  - '*'
                  type: string
                type: array
              pool:
                description: Pool is the pool, in this namespace, that the resource
                  belongs to.
                properties:
                  account:
                    description: Account is the cluster's AWS account.
                    maxLength: 12
                    type: string
                  clusterName:
                    description: ClusterName is the cluster's name.
                    maxLength: 100
                    type: string
                  name:
                    description: Name is the pool's name.
                    maxLength: 63
                    type: string
                  region:
                    description: Region is the cluster's region.
                    maxLength: 32
                    type: string
                  storage:
                    description: Storage is where the pool's payloads are.
                    properties:
                      bucket:
                        description: Bucket is an existing bucket in the class's region.
                        maxLength: 63
                        pattern: ^[a-z0-9][a-z0-9.-]+[a-z0-9]$
                        type: string
                      bucketOwner:
                        description: |-
                          BucketOwner is the account that must own the bucket. The default is the
                          cluster's.
                        maxLength: 12
                        pattern: ^[0-9]{12}$
                        type: string
                      kmsKeyId:
                        description: KMSKeyID encrypts objects with this key instead
                          of S3's own.
                        maxLength: 2048
                        type: string
                      prefix:
                        description: Prefix starts every key. The default is nodepool.
                        maxLength: 200
                        pattern: ^[A-Za-z0-9_-][A-Za-z0-9_.-]*(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)*$
                        type: string
                    required:
                    - bucket
                    type: object
                required:
                - account
                - clusterName
                - name
                - region
                - storage
                type: object
                x-kubernetes-validations:
                - message: pool is immutable
                  rule: self == oldSelf
              providerConfigRef:
                description: ProviderConfigRef names the ClusterProviderConfig to
                  reach AWS with.
                properties:
                  name:
                    description: Name is its name.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
            required:
            - forProvider
            - pool
            - providerConfigRef
            type: object
          status:
            description: NodeGroupStatus is the observed state of a NodeGroup.
            properties:
              atProvider:
                description: AtProvider is what AWS has.
                properties:
                  arn:
                    description: ARN is the group's Amazon Resource Name, while it
                      exists.
                    type: string
                  autoScalingGroup:
                    description: AutoScalingGroup is the name of its Auto Scaling
                      group.
                    type: string
                  created:
                    description: Created is when EKS created it.
                    format: date-time
                    type: string
                  desiredSize:
                    description: DesiredSize is the size that its Auto Scaling group
                      aims for.
                    format: int32
                    type: integer
                  issues:
                    description: Issues are EKS's health issues.
                    items:
                      description: A Failure is AWS's account of something that went
                        wrong.
                      properties:
                        code:
                          description: Code is AWS's code, such as PodEvictionFailure.
                          type: string
                        message:
                          description: Message is AWS's message.
                          type: string
                        resourceIds:
                          description: ResourceIDs are the instances, or other resources,
                            concerned.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        updateId:
                          description: UpdateID is the EKS update that failed.
                          type: string
                      required:
                      - code
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  kubernetesVersion:
                    description: KubernetesVersion is its Kubernetes version.
                    type: string
                  manager:
                    description: Manager is the term of the control plane that manages
                      it, from its tag.
                    type: string
                  nodes:
                    description: Nodes counts its instances by revision.
                    items:
                      description: RevisionNodes counts the instances of one revision.
                      properties:
                        count:
                          description: Count is the number of instances.
                          format: int32
                          type: integer
                        revision:
                          description: Revision is empty for instances launched from
                            no revision of the pool.
                          type: string
                      required:
                      - count
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  progress:
                    description: Progress sums that state up.
                    properties:
                      change:
                        description: Change is the change that has not finished, if
                          nodes are to be replaced.
                        type: string
                      earliestStart:
                        description: EarliestStart is when the next maintenance window
                          opens.
                        format: date-time
                        type: string
                      failure:
                        description: Failure is why the change failed.
                        properties:
                          code:
                            description: Code is AWS's code, such as PodEvictionFailure.
                            type: string
                          message:
                            description: Message is AWS's message.
                            type: string
                          resourceIds:
                            description: ResourceIDs are the instances, or other resources,
                              concerned.
                            items:
                              type: string
                            type: array
                            x-kubernetes-list-type: atomic
                          updateId:
                            description: UpdateID is the EKS update that failed.
                            type: string
                        required:
                        - code
                        type: object
                      message:
                        description: Message says more.
                        type: string
                      reason:
                        description: Reason is a reason of a pool's Progressing or
                          Degraded condition.
                        type: string
                    type: object
                  reachedMin:
                    description: ReachedMin is the least size that the spec asked
                      for when the group last had it.
                    format: int32
                    type: integer
                  release:
                    description: Release is its EKS release, or its AMI.
                    type: string
                  repairRulesSet:
                    description: RepairRulesSet is true while the group has limits
                      or overrides of repair that a spec asked for.
                    type: boolean
                  revision:
                    description: Revision is the revision that it last reached.
                    type: string
                  rollout:
                    description: Rollout is the state of its rollout.
                    properties:
                      attempts:
                        description: Attempts are the tries at the change that was
                          last started.
                        properties:
                          change:
                            description: Change is the change.
                            type: string
                          ended:
                            description: Ended is when that update was seen to end.
                            format: date-time
                            type: string
                          lastRoll:
                            description: LastRoll is the EKS update that was last
                              counted.
                            type: string
                          override:
                            description: Override is the last override that a replacement
                              has taken note of.
                            type: string
                          revision:
                            description: Revision is the revision that it moves nodes
                              to.
                            type: string
                          rolls:
                            description: Rolls is how many rolls to it have succeeded,
                              with no edit or override between.
                            format: int32
                            type: integer
                          whilePaused:
                            description: WhilePaused is true if an override started
                              it in spite of a pause.
                            type: boolean
                        type: object
                      change:
                        description: Change is the change that has not finished, if
                          nodes are to be replaced.
                        type: string
                      drain:
                        description: Drain is how far a drain is, of its own Nodes
                          or its predecessor's.
                        properties:
                          advice:
                            description: Advice says how to force it.
                            type: string
                          blocked:
                            description: Blocked is true while it waits for more than
                              pods to end and to start.
                            type: boolean
                          ended:
                            description: Ended is when a predecessor was found drained.
                              Its soak counts from then.
                            format: date-time
                            type: string
                          overdue:
                            description: Overdue is true once the batch has passed
                              its deadline.
                            type: boolean
                          since:
                            description: Since is when the deadline of the present
                              batch began.
                            format: date-time
                            type: string
                          unreachable:
                            description: Unreachable is true while the cluster cannot
                              be read.
                            type: boolean
                          waitingFor:
                            description: WaitingFor says what keeps it from ending.
                            type: string
                        type: object
                      due:
                        description: Due is when the phase should have ended, where
                          a deadline or a soak says so.
                        format: date-time
                        type: string
                      failedClassChange:
                        description: |-
                          FailedClassChange is set while a failure in this pool holds back the class's other
                          pools. It is the gate's classChange, or "unnamed" where the gate has none.
                        type: string
                      handover:
                        description: Handover is how far it has taken over from a
                          group that the class's handovers name.
                        properties:
                          begun:
                            description: Begun is true once it has passed the gates,
                              and the old group may be cordoned.
                            type: boolean
                          drain:
                            description: Drain is how far the old group's drain is.
                            properties:
                              advice:
                                description: Advice says how to force it.
                                type: string
                              blocked:
                                description: Blocked is true while it waits for more
                                  than pods to end and to start.
                                type: boolean
                              ended:
                                description: Ended is when a predecessor was found
                                  drained. Its soak counts from then.
                                format: date-time
                                type: string
                              overdue:
                                description: Overdue is true once the batch has passed
                                  its deadline.
                                type: boolean
                              since:
                                description: Since is when the deadline of the present
                                  batch began.
                                format: date-time
                                type: string
                              unreachable:
                                description: Unreachable is true while the cluster
                                  cannot be read.
                                type: boolean
                              waitingFor:
                                description: WaitingFor says what keeps it from ending.
                                type: string
                            type: object
                          due:
                            description: Due is when the present step should have
                              ended, or when the next maintenance window opens.
                            format: date-time
                            type: string
                          health:
                            description: Health is that of the pool's own Nodes.
                            properties:
                              most:
                                description: Most is how many Nodes have been healthy
                                  at once, at most, since the gate was last passed.
                                format: int32
                                type: integer
                              progressed:
                                description: Progressed is when that number last rose.
                                  The deadline counts from then.
                                format: date-time
                                type: string
                              since:
                                description: Since is when that was first found.
                                format: date-time
                                type: string
                              status:
                                description: Status is True, False, or Unknown while
                                  the cluster cannot be reached.
                                type: string
                            required:
                            - since
                            - status
                            type: object
                          message:
                            description: Message says more.
                            type: string
                          nodeGroup:
                            description: NodeGroup is the old group's name in EKS.
                            type: string
                          phase:
                            description: |-
                              Phase is Waiting, Blocked, Draining, Drained, Deleting or NotFound. Only Drained
                              says that the group is safe to destroy.
                            type: string
                          reason:
                            description: Reason is that of the pool's Progressing
                              condition, while the handover has not ended.
                            type: string
                          size:
                            description: Size is how many nodes the pool needs to
                              take over, until the old group is drained.
                            format: int32
                            type: integer
                          trouble:
                            description: Trouble is that of its Degraded condition,
                              while the handover needs a person.
                            type: string
                        required:
                        - nodeGroup
                        - phase
                        type: object
                      health:
                        description: Health is that of its Nodes, while a change depends
                          on it.
                        properties:
                          most:
                            description: Most is how many Nodes have been healthy
                              at once, at most, since the gate was last passed.
                            format: int32
                            type: integer
                          progressed:
                            description: Progressed is when that number last rose.
                              The deadline counts from then.
                            format: date-time
                            type: string
                          since:
                            description: Since is when that was first found.
                            format: date-time
                            type: string
                          status:
                            description: Status is True, False, or Unknown while the
                              cluster cannot be reached.
                            type: string
                        required:
                        - since
                        - status
                        type: object
                      lastFailure:
                        description: |-
                          LastFailure stays until its change has succeeded, or has been withdrawn and
                          no node can start from it.
                        properties:
                          advice:
                            description: Advice says what to do.
                            type: string
                          boot:
                            description: Boot names the step at which a node's boot
                              failed, if its console tells.
                            type: string
                          cause:
                            description: Cause is AWS's account, if it gave one.
                            properties:
                              code:
                                description: Code is AWS's code, such as PodEvictionFailure.
                                type: string
                              message:
                                description: Message is AWS's message.
                                type: string
                              resourceIds:
                                description: ResourceIDs are the instances, or other
                                  resources, concerned.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                              updateId:
                                description: UpdateID is the EKS update that failed.
                                type: string
                            required:
                            - code
                            type: object
                          change:
                            description: Change is the change that failed.
                            type: string
                          halt:
                            description: Halt is set if the change goes no further,
                              even once its cause has passed.
                            properties:
                              attempt:
                                description: Attempt is that of the override when
                                  the change failed. A higher one tries again.
                                format: int32
                                type: integer
                              refusal:
                                description: Refusal is why AWS turned down the rollback,
                                  if it did.
                                properties:
                                  code:
                                    description: Code is AWS's code, such as PodEvictionFailure.
                                    type: string
                                  message:
                                    description: Message is AWS's message.
                                    type: string
                                  resourceIds:
                                    description: ResourceIDs are the instances, or
                                      other resources, concerned.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                  updateId:
                                    description: UpdateID is the EKS update that failed.
                                    type: string
                                required:
                                - code
                                type: object
                            type: object
                          reason:
                            description: Reason is a reason of a pool's Degraded condition.
                            type: string
                        required:
                        - reason
                        type: object
                      lastGood:
                        description: LastGood is the target that all nodes last reached.
                        properties:
                          kubernetesVersion:
                            description: KubernetesVersion is the nodes' Kubernetes
                              version.
                            type: string
                          release:
                            description: Release is their EKS release, or their AMI.
                            type: string
                          revision:
                            description: Revision is empty if the nodes run none of
                              the pool's revisions.
                            type: string
                          templateVersion:
                            description: TemplateVersion is the version of the launch
                              template.
                            format: int64
                            type: integer
                        type: object
                      overdue:
                        description: Overdue is true once it has been there for longer
                          than the phase may take.
                        type: boolean
                      phase:
                        description: |-
                          Phase is where the group is: Creating, Settled, Waiting, Rolling, Provisioning,
                          Verifying, Draining, Soaking, Retiring, Deleting, RollingBack or Failed.
                        type: string
                      predecessor:
                        description: Predecessor is the group whose place it is taking,
                          or has failed to take.
                        type: string
                      since:
                        description: Since is when it got there.
                        format: date-time
                        type: string
                      trial:
                        description: Trial is how the pool has fared with its class's
                          changes.
                        properties:
                          asked:
                            description: Asked is when that was, or when this control
                              plane found the group.
                            format: date-time
                            type: string
                          classChange:
                            description: ClassChange is the last that was asked of
                              it.
                            type: string
                          open:
                            description: Open is true until it has taken that change,
                              or the change is withdrawn.
                            type: boolean
                          serving:
                            description: Serving is since when it has had healthy
                              nodes of its present release, without a break.
                            format: date-time
                            type: string
                          since:
                            description: Since is when it took the change, recovered
                              or dropped out. A stage's soak counts from then.
                            format: date-time
                            type: string
                          unseen:
                            description: Unseen is true while the cluster cannot be
                              reached.
                            type: boolean
                          verdict:
                            description: Verdict is Pending, Healthy, Unhealthy, Invalid,
                              Paused, Empty or Blocked.
                            type: string
                        type: object
                      waitingFor:
                        description: WaitingFor is what keeps the group in its phase,
                          if that is more than EKS's work.
                        properties:
                          message:
                            description: Message says more.
                            type: string
                          reason:
                            description: Reason is a reason of a pool's Progressing
                              condition.
                            type: string
                          until:
                            description: Until is when the next maintenance window
                              opens.
                            format: date-time
                            type: string
                        type: object
                    type: object
                  state:
                    description: State is EKS's, such as ACTIVE.
                    type: string
                  succeeds:
                    description: |-
                      Succeeds lists the outgoing groups whose place it can take now: it is
                      active, and at their live size.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  templateVersion:
                    description: TemplateVersion is the version of the template that
                      it last reached.
                    format: int64
                    type: integer
                  updatedNodes:
                    description: UpdatedNodes is how many of them are the target.
                    format: int32
                    type: integer
                type: object
              conditions:
                description: Conditions of the resource.
                items:
                  description: A Condition that may apply to a resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        LastTransitionTime is the last time this condition transitioned from one
                        status to another.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        A Message containing details about this condition's last transition from
                        one status to another, if any.
                      type: string
                    observedGeneration:
                      description: |-
                        ObservedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: A Reason for this condition's last transition from
                        one status to another.
                      type: string
                    status:
                      description: Status of this condition; is it currently True,
                        False, or Unknown?
                      type: string
                    type:
                      description: |-
                        Type of this condition. At most one of each condition type may apply to
                        a resource at any point in time.
                      type: string
                  required:
                  - lastTransitionTime
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: |-
                  ObservedGeneration is the generation of the spec that atProvider was last
                  compared with.
                format: int64
                type: integer
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .status.atProvider.rollout.phase
    - jsonPath: .status.atProvider.rollout.failedClassChange
    served: true
    storage: true
    subresources:
      status: {}
