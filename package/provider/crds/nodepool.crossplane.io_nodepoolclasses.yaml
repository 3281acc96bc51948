---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nodepoolclasses.nodepool.crossplane.io
spec:
  group: nodepool.crossplane.io
  names:
    categories:
    - crossplane
    kind: NodePoolClass
    listKind: NodePoolClassList
    plural: nodepoolclasses
    singular: nodepoolclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: READY
      type: string
    - jsonPath: .status.conditions[?(@.type=='Degraded')].status
      name: DEGRADED
      type: string
    - jsonPath: .spec.clusterName
      name: CLUSTER
      type: string
    - jsonPath: .spec.region
      name: REGION
      type: string
    - jsonPath: .status.cluster.version
      name: VERSION
      type: string
    - jsonPath: .status.conditions[?(@.type=='Progressing')].reason
      name: STATE
      type: string
    - jsonPath: .status.rollout.stage
      name: STAGE
      type: string
    - jsonPath: .status.pools.total
      name: POOLS
      type: integer
    - jsonPath: .status.pools.behind
      name: BEHIND
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A NodePoolClass is a platform team's offer: one cluster, its network, a
          bucket for user data, and the rules that pools must keep.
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
            description: NodePoolClassSpec is what all pools of a class share.
            properties:
              attachClusterSecurityGroup:
                description: AttachClusterSecurityGroup is true by default.
                type: boolean
              clusterAccess:
                description: |-
                  ClusterAccess lets the provider into the cluster, to judge new Nodes and to
                  drain old ones. Without it, EKS overrides disruption budgets when it deletes
                  or shrinks a group.
                properties:
                  secretRef:
                    description: SecretRef holds a kubeconfig. It may name no file,
                      and run no program.
                    properties:
                      key:
                        description: The key to select.
                        type: string
                      name:
                        description: Name of the secret.
                        type: string
                      namespace:
                        description: Namespace of the secret.
                        type: string
                    required:
                    - key
                    - name
                    - namespace
                    type: object
                  source:
                    description: Source is EKS, to sign in with the provider config's
                      AWS identity, or Secret.
                    enum:
                    - EKS
                    - Secret
                    type: string
                required:
                - source
                type: object
                x-kubernetes-validations:
                - message: set source Secret and secretRef together
                  rule: (self.source == 'Secret') == has(self.secretRef)
              clusterName:
                description: ClusterName is the EKS cluster that nodes join.
                maxLength: 100
                pattern: ^[0-9A-Za-z][A-Za-z0-9_-]*$
                type: string
                x-kubernetes-validations:
                - message: 'clusterName is immutable: create another class'
                  rule: self == oldSelf
              defaults:
                description: |-
                  Defaults apply to pools that leave a field out. Objects and maps are
                  filled key by key; a pool's list takes the place of the default.
                properties:
                  capacityReservation:
                    description: CapacityReservation says which reserved capacity
                      to launch into.
                    properties:
                      id:
                        description: ID is one reservation or capacity block.
                        pattern: ^cr-[0-9a-f]+$
                        type: string
                      preference:
                        description: |-
                          Preference is Open, to use any open reservation that matches, None, or Only, to
                          launch nothing outside a reservation. The default is Open.
                        enum:
                        - Open
                        - None
                        - Only
                        type: string
                      resourceGroupArn:
                        description: ResourceGroupARN is a group of reservations.
                        pattern: '^arn:'
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: set one of id, resourceGroupArn and preference; only
                        the preference Only goes with another
                      rule: '[has(self.id), has(self.resourceGroupArn), has(self.preference)
                        && self.preference != ''Only''].filter(x, x).size() <= 1'
                  capacityType:
                    description: CapacityType is how instances are bought. The default
                      is OnDemand.
                    enum:
                    - OnDemand
                    - Spot
                    - CapacityBlock
                    type: string
                  cpu:
                    description: CPU sets the processors of each node.
                    properties:
                      cores:
                        description: Cores is the number of cores. The default is
                          the instance type's.
                        format: int32
                        maximum: 4096
                        minimum: 1
                        type: integer
                      credits:
                        description: Credits says whether a burstable type may spend
                          more than it has earned. The default is the account's.
                        enum:
                        - Standard
                        - Unlimited
                        type: string
                      threadsPerCore:
                        description: ThreadsPerCore is 1 to turn multithreading off.
                        format: int32
                        maximum: 2
                        minimum: 1
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: set cores and threadsPerCore together
                      rule: has(self.cores) == has(self.threadsPerCore)
                  deletionPolicy:
                    description: |-
                      DeletionPolicy says what deleting the pool does in AWS. The default is
                      Delete; Orphan leaves a working node group behind.
                    enum:
                    - Delete
                    - Orphan
                    type: string
                  detailedMonitoring:
                    description: DetailedMonitoring sends EC2 metrics every minute
                      instead of every five.
                    type: boolean
                  efa:
                    description: EFA attaches Elastic Fabric Adapters. The pool must
                      be in one zone.
                    properties:
                      interfaces:
                        description: Interfaces is how many to attach, one to each
                          network card. The default is 1.
                        format: int32
                        maximum: 32
                        minimum: 1
                        type: integer
                      only:
                        description: Only makes them efa-only interfaces, which take
                          no address, beside one ordinary interface.
                        type: boolean
                    type: object
                  image:
                    description: Image is what the nodes boot. The default is EKS's
                      AL2023.
                    properties:
                      family:
                        description: Family picks an image that EKS manages, and joins
                          to the cluster itself.
                        enum:
                        - AL2023
                        - AL2
                        - Bottlerocket
                        - Windows
                        - Ubuntu
                        - Ignition
                        - Custom
                        type: string
                      name:
                        description: Name picks one of the class's images. Its user
                          data joins the cluster.
                        maxLength: 63
                        type: string
                      release:
                        description: |-
                          Release pins one of EKS's releases, such as 1.33.5-20261201. Latest follows
                          the newest release, or a named image's SSM parameter. Unset keeps what runs.
                        maxLength: 63
                        pattern: ^(Latest|[0-9][0-9A-Za-z.-]*)$
                        type: string
                      variant:
                        description: |-
                          Variant is the family's edition. The default is Standard, or Core2022 for
                          Windows.
                        enum:
                        - Standard
                        - NVIDIA
                        - Neuron
                        - FIPS
                        - NVIDIAFIPS
                        - Core2019
                        - Full2019
                        - Core2022
                        - Full2022
                        - Core2025
                        - Full2025
                        type: string
                    type: object
                    x-kubernetes-validations:
                    - message: 'set name, or family and variant, not both: the class
                        says what a named image is'
                      rule: '!has(self.name) || (!has(self.family) && !has(self.variant))'
                    - message: 'EKS has no image of this family: add one to the class''s
                        images and set name'
                      rule: '!has(self.family) || self.family in [''AL2023'', ''AL2'',
                        ''Bottlerocket'', ''Windows'']'
                  instanceStore:
                    description: |-
                      InstanceStore puts local NVMe disks to use: RAID0 joins them under
                      kubelet and containerd, Mount mounts each on its own.
                    enum:
                    - RAID0
                    - Mount
                    type: string
                  kubernetesVersion:
                    description: |-
                      KubernetesVersion is the nodes' version, such as "1.33", in quotes.
                      Cluster follows the control plane. Unset keeps what runs.
                    pattern: ^(Cluster|1\.[0-9]{2,3})$
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels are put on each Node when it registers.
                    maxProperties: 50
                    type: object
                  maxPods:
                    description: MaxPods is the most pods on one node. The default
                      is the image's.
                    format: int32
                    maximum: 1000
                    minimum: 1
                    type: integer
                  metadataOptions:
                    description: MetadataOptions opens the instance metadata service
                      beyond the default.
                    properties:
                      hopLimit:
                        description: HopLimit is 1 by default. At 2, pods can take
                          the node's role.
                        format: int32
                        maximum: 64
                        minimum: 1
                        type: integer
                      tokens:
                        description: Tokens is Required (IMDSv2) by default. Optional
                          also allows IMDSv1.
                        enum:
                        - Required
                        - Optional
                        type: string
                    type: object
                  nodeRole:
                    description: NodeRole names one of the class's optionalNodeRoles.
                      The default is its nodeRoleArn.
                    maxLength: 63
                    type: string
                  placementGroup:
                    description: PlacementGroup is the name of an existing EC2 placement
                      group.
                    maxLength: 255
                    type: string
                  publicAddress:
                    description: PublicAddress gives each node a public IPv4 address,
                      or none. The default is the subnet's.
                    type: boolean
                  repair:
                    description: Repair lets EKS replace unhealthy nodes.
                    properties:
                      enabled:
                        description: Enabled is false by default.
                        type: boolean
                      maxParallel:
                        anyOf:
                        - type: integer
                        - type: string
                        description: 'MaxParallel is how many nodes are repaired at
                          once: a number, or a percentage such as "20%".'
                        x-kubernetes-int-or-string: true
                      maxUnhealthy:
                        anyOf:
                        - type: integer
                        - type: string
                        description: 'MaxUnhealthy stops repairs while more nodes
                          than this are unhealthy: a number, or a percentage.'
                        x-kubernetes-int-or-string: true
                      overrides:
                        description: Overrides change what EKS does about some faults.
                        items:
                          description: A RepairOverride says what to do about one
                            fault that the node monitoring agent reports.
                          properties:
                            action:
                              description: Action is what EKS then does.
                              enum:
                              - Replace
                              - Reboot
                              - NoAction
                              type: string
                            condition:
                              description: Condition is the Node's condition, such
                                as AcceleratedHardwareReady.
                              maxLength: 128
                              minLength: 1
                              type: string
                            reason:
                              description: Reason is that condition's, such as NvidiaXID13Error.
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
                  revisionHistoryLimit:
                    description: |-
                      RevisionHistoryLimit is how many revisions are kept beside those in use.
                      The default is 2.
                    format: int32
                    maximum: 20
                    minimum: 0
                    type: integer
                  rollout:
                    description: Rollout says when and how nodes are replaced.
                    properties:
                      approval:
                        description: |-
                          Approval is Automatic, the default, or Manual, under which a replacement keeps
                          its old group until approved names the change.
                        enum:
                        - Automatic
                        - Manual
                        type: string
                      approved:
                        description: Approved is the ID, in status.pendingChange,
                          of the change that may end.
                        pattern: ^[0-9a-f]{6}$
                        type: string
                      deadline:
                        description: |-
                          Deadline is how long new nodes may take to be healthy, and each batch to
                          drain. The default is 1h.
                        maxLength: 16
                        pattern: ^([0-9]+[hms])+$
                        type: string
                      maintenanceWindows:
                        description: |-
                          MaintenanceWindows are when a roll or a replacement may start. They take
                          the place of the class's.
                        items:
                          description: A MaintenanceWindow is a recurring time in
                            which changes may start.
                          properties:
                            duration:
                              description: Duration is how long it stays open, such
                                as 2h or 90m.
                              maxLength: 16
                              pattern: ^([0-9]+[hms])+$
                              type: string
                            schedule:
                              description: Schedule is when the window opens, as five
                                cron fields.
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
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          MaxUnavailable is how many nodes are replaced at once: 1 to 100, or a
                          percentage such as "33%". The default is 1. A number past size.max counts as that.
                        x-kubernetes-int-or-string: true
                      onFailure:
                        description: |-
                          OnFailure is Halt, the default, which leaves a failed change as it is, or
                          Rollback, which returns to the last good target at once.
                        enum:
                        - Halt
                        - Rollback
                        type: string
                      override:
                        description: Override starts one change now, or tries it again.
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
                        description: |-
                          Paused keeps rolls and replacements from starting, and a replacement from
                          draining or deleting its old group. Size edits still apply.
                        type: boolean
                      restartedAt:
                        description: |-
                          RestartedAt rolls the nodes whenever its value changes. By custom it is a
                          time.
                        maxLength: 63
                        type: string
                      soak:
                        description: |-
                          Soak is how long a replacement keeps its old group once that is drained, such
                          as 30m. The default is not at all.
                        maxLength: 16
                        pattern: ^([0-9]+[hms])+$
                        type: string
                      strategy:
                        description: |-
                          Strategy is Default, which launches new nodes before it drains old ones,
                          Minimal, which frees capacity first, or BlueGreen, which makes every roll a
                          replacement that can be paused and reverted.
                        enum:
                        - Default
                        - Minimal
                        - BlueGreen
                        type: string
                    type: object
                  securityGroups:
                    description: SecurityGroups names some of the class's optionalSecurityGroups.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 15
                    type: array
                    x-kubernetes-list-type: atomic
                  sshKeyName:
                    description: SSHKeyName is the name of an existing EC2 key pair.
                    maxLength: 255
                    type: string
                  subnets:
                    description: Subnets names one of the class's optionalSubnets.
                      The default is its subnetIds.
                    maxLength: 63
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: |-
                      Tags are put on the node group, Auto Scaling group, launch template,
                      instances, volumes and network interfaces. Those that start with
                      k8s.io/cluster-autoscaler/ are not put on what is launched.
                    maxProperties: 40
                    type: object
                  taints:
                    description: Taints are put on each Node when it registers.
                    items:
                      description: A Taint keeps pods that do not tolerate it off
                        a node.
                      properties:
                        effect:
                          description: Effect is what happens to pods that do not
                            tolerate the taint.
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
                    maxItems: 50
                    type: array
                    x-kubernetes-list-type: atomic
                  tenancy:
                    description: Tenancy is Default, or Dedicated for hardware that
                      no other account uses.
                    enum:
                    - Default
                    - Dedicated
                    type: string
                  volumes:
                    description: Volumes are the EBS volumes of each node.
                    properties:
                      additional:
                        description: Additional volumes are attached, but neither
                          formatted nor mounted.
                        items:
                          description: An AdditionalVolume is a volume beyond those
                            of the image.
                          properties:
                            deviceName:
                              description: DeviceName is where EC2 attaches the volume,
                                such as /dev/xvdf.
                              maxLength: 32
                              pattern: ^(/dev/)?(sd|xvd)[a-z]{1,2}$
                              type: string
                            encrypted:
                              description: Encrypted is true by default.
                              type: boolean
                            iops:
                              description: IOPS is for gp3, io1 and io2. The last
                                two require it.
                              format: int32
                              minimum: 100
                              type: integer
                            kmsKeyId:
                              description: KMSKeyID is the key that encrypts the volume.
                                The default is the account's.
                              maxLength: 2048
                              type: string
                            size:
                              allOf:
                              - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              - pattern: ^[0-9.+]{1,32}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                              anyOf:
                              - type: integer
                              - type: string
                              description: Size is a whole number of gibibytes, such
                                as 50Gi. The default is the image's.
                              x-kubernetes-int-or-string: true
                            snapshotId:
                              description: SnapshotID fills a data or an additional
                                volume from a snapshot.
                              maxLength: 32
                              pattern: ^snap-[0-9a-f]+$
                              type: string
                            throughput:
                              description: Throughput is in MiB/s, for gp3.
                              format: int32
                              minimum: 125
                              type: integer
                            type:
                              description: Type is the EBS volume type.
                              enum:
                              - gp3
                              - gp2
                              - io1
                              - io2
                              - st1
                              - sc1
                              type: string
                          required:
                          - deviceName
                          type: object
                          x-kubernetes-validations:
                          - message: an additional volume needs a size
                            rule: has(self.size)
                        maxItems: 16
                        type: array
                        x-kubernetes-list-map-keys:
                        - deviceName
                        x-kubernetes-list-type: map
                      data:
                        description: Data is Bottlerocket's volume for images and
                          containers.
                        properties:
                          encrypted:
                            description: Encrypted is true by default.
                            type: boolean
                          iops:
                            description: IOPS is for gp3, io1 and io2. The last two
                              require it.
                            format: int32
                            minimum: 100
                            type: integer
                          kmsKeyId:
                            description: KMSKeyID is the key that encrypts the volume.
                              The default is the account's.
                            maxLength: 2048
                            type: string
                          size:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9.+]{1,32}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Size is a whole number of gibibytes, such
                              as 50Gi. The default is the image's.
                            x-kubernetes-int-or-string: true
                          snapshotId:
                            description: SnapshotID fills a data or an additional
                              volume from a snapshot.
                            maxLength: 32
                            pattern: ^snap-[0-9a-f]+$
                            type: string
                          throughput:
                            description: Throughput is in MiB/s, for gp3.
                            format: int32
                            minimum: 125
                            type: integer
                          type:
                            description: Type is the EBS volume type.
                            enum:
                            - gp3
                            - gp2
                            - io1
                            - io2
                            - st1
                            - sc1
                            type: string
                        type: object
                      root:
                        description: Root is the volume that the node boots from.
                        properties:
                          encrypted:
                            description: Encrypted is true by default.
                            type: boolean
                          iops:
                            description: IOPS is for gp3, io1 and io2. The last two
                              require it.
                            format: int32
                            minimum: 100
                            type: integer
                          kmsKeyId:
                            description: KMSKeyID is the key that encrypts the volume.
                              The default is the account's.
                            maxLength: 2048
                            type: string
                          size:
                            allOf:
                            - pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                            - pattern: ^[0-9.+]{1,32}([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,2})?$
                            anyOf:
                            - type: integer
                            - type: string
                            description: Size is a whole number of gibibytes, such
                              as 50Gi. The default is the image's.
                            x-kubernetes-int-or-string: true
                          snapshotId:
                            description: SnapshotID fills a data or an additional
                              volume from a snapshot.
                            maxLength: 32
                            pattern: ^snap-[0-9a-f]+$
                            type: string
                          throughput:
                            description: Throughput is in MiB/s, for gp3.
                            format: int32
                            minimum: 125
                            type: integer
                          type:
                            description: Type is the EBS volume type.
                            enum:
                            - gp3
                            - gp2
                            - io1
                            - io2
                            - st1
                            - sc1
                            type: string
                        type: object
                    type: object
                  zones:
                    description: Zones narrows the pool's subnets to those in these
                      availability zones.
                    items:
                      maxLength: 63
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - message: 'an override names one pool''s change: set it on that pool'
                  rule: '!has(self.rollout) || !has(self.rollout.override)'
                - message: 'approved names one pool''s change: set it on that pool'
                  rule: '!has(self.rollout) || !has(self.rollout.approved)'
              handovers:
                description: |-
                  Handovers move the pods of existing node groups to pools. They need clusterAccess.
                  Removing one uncordons its group.
                items:
                  description: |-
                    A Handover names a node group, and the pool that takes its place. The group's Nodes
                    are drained. The group itself is never changed or deleted in AWS.
                  properties:
                    nodeGroup:
                      description: NodeGroup is the name of a managed node group of
                        the class's cluster.
                      maxLength: 63
                      pattern: ^[0-9A-Za-z][A-Za-z0-9_-]*$
                      type: string
                    to:
                      description: To is a pool of this class, as NAMESPACE/NAME.
                      maxLength: 127
                      pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?/[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                  required:
                  - nodeGroup
                  - to
                  type: object
                maxItems: 128
                type: array
                x-kubernetes-list-map-keys:
                - nodeGroup
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: a pool takes over from one node group at a time
                  rule: self.all(a, self.exists_one(b, b.to == a.to))
              images:
                description: Images are the images that a pool may ask for by name.
                items:
                  description: A ClassImage is an AMI that pools may boot.
                  properties:
                    family:
                      description: Family says what user data the image understands.
                      enum:
                      - AL2023
                      - AL2
                      - Bottlerocket
                      - Windows
                      - Ubuntu
                      - Ignition
                      - Custom
                      type: string
                    id:
                      description: ID pins an AMI. Changing it rolls every pool of
                        this image.
                      pattern: ^ami-[0-9a-f]+$
                      type: string
                    name:
                      description: Name is what a pool's image.name says.
                      maxLength: 63
                      pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                      type: string
                    ssmParameter:
                      description: |-
                        SSMParameter holds the AMI's ID. {version} stands for the Kubernetes
                        version. New pools take its value, and pools with release Latest follow it.
                      maxLength: 1011
                      type: string
                  required:
                  - family
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: set one of id and ssmParameter
                    rule: has(self.id) != has(self.ssmParameter)
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              node:
                description: |-
                  Node is applied to every node before the pool's own, which may add to it
                  but not contradict it.
                properties:
                  files:
                    description: Files are written before kubelet starts.
                    items:
                      description: A File is written to each node, owned by root.
                      properties:
                        content:
                          description: Content is the text itself.
                          type: string
                        contentBase64:
                          description: ContentBase64 is binary content.
                          type: string
                        contentFrom:
                          description: ContentFrom reads it from the pool's namespace.
                            A class may not use it.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef reads a ConfigMap's data
                                or binaryData.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef reads a Secret, which sends
                                the payload to S3.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set one of secretKeyRef and configMapKeyRef
                            rule: has(self.secretKeyRef) != has(self.configMapKeyRef)
                        mode:
                          description: Mode is octal, in quotes. The default is "0644",
                            or "0600" for a Secret.
                          pattern: ^0?[0-7]{3}$
                          type: string
                        path:
                          description: Path is absolute. Missing folders are created.
                          maxLength: 1024
                          minLength: 2
                          type: string
                      required:
                      - path
                      type: object
                      x-kubernetes-validations:
                      - message: set one of content, contentBase64 and contentFrom
                        rule: '[has(self.content), has(self.contentBase64), has(self.contentFrom)].filter(x,
                          x).size() == 1'
                    maxItems: 128
                    type: array
                    x-kubernetes-list-map-keys:
                    - path
                    x-kubernetes-list-type: map
                  kubelet:
                    description: Kubelet adds to kubelet's configuration.
                    properties:
                      config:
                        description: Config holds fields of a KubeletConfiguration.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      flags:
                        description: Flags are command line flags, each written --name=value.
                        items:
                          maxLength: 1024
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  proxy:
                    description: |-
                      Proxy is the way out for the bootstrap, containerd, kubelet, the package
                      manager and the SSM agent.
                    properties:
                      http:
                        description: HTTP is the proxy's URL for plain requests.
                        maxLength: 512
                        type: string
                      https:
                        description: HTTPS is the proxy's URL for TLS requests.
                        maxLength: 512
                        type: string
                      noProxy:
                        description: |-
                          NoProxy lists hosts, domains and ranges to reach directly, beside those
                          that every node needs.
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 64
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                    x-kubernetes-validations:
                    - message: set http, https or both
                      rule: has(self.http) || has(self.https)
                  registryMirrors:
                    description: RegistryMirrors redirect image pulls.
                    items:
                      description: A RegistryMirror serves a registry's images from
                        elsewhere.
                      properties:
                        endpoints:
                          description: Endpoints are URLs, tried in order before the
                            registry itself.
                          items:
                            maxLength: 512
                            type: string
                          maxItems: 8
                          minItems: 1
                          type: array
                          x-kubernetes-list-type: atomic
                        registry:
                          description: Registry is the host in image names, such as
                            docker.io.
                          maxLength: 253
                          pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]+)?$
                          type: string
                      required:
                      - endpoints
                      - registry
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - registry
                    x-kubernetes-list-type: map
                  scripts:
                    description: Scripts run once each, in order within their phase.
                    items:
                      description: A Script runs once, as root.
                      properties:
                        content:
                          description: Content is the text itself.
                          type: string
                        contentFrom:
                          description: ContentFrom reads it from the pool's namespace.
                            A class may not use it.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef reads a ConfigMap's data
                                or binaryData.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef reads a Secret, which sends
                                the payload to S3.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set one of secretKeyRef and configMapKeyRef
                            rule: has(self.secretKeyRef) != has(self.configMapKeyRef)
                        name:
                          description: Name tells it from the others in logs.
                          maxLength: 63
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                          type: string
                        phase:
                          description: |-
                            Phase is PreJoin by default: the node does not join if the script fails.
                            A PostJoin script runs once kubelet has started.
                          enum:
                          - PreJoin
                          - PostJoin
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set one of content and contentFrom
                        rule: has(self.content) != has(self.contentFrom)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  trustedCAs:
                    description: TrustedCAs are added to the system's trust store.
                    items:
                      description: A TrustedCA is one or more PEM certificates.
                      properties:
                        content:
                          description: Content is the text itself.
                          type: string
                        contentFrom:
                          description: ContentFrom reads it from the pool's namespace.
                            A class may not use it.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef reads a ConfigMap's data
                                or binaryData.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef reads a Secret, which sends
                                the payload to S3.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set one of secretKeyRef and configMapKeyRef
                            rule: has(self.secretKeyRef) != has(self.configMapKeyRef)
                        name:
                          description: Name tells it from the others, and names its
                            file.
                          maxLength: 63
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set one of content and contentFrom
                        rule: has(self.content) != has(self.contentFrom)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  units:
                    description: Units are systemd units, enabled and started before
                      kubelet starts.
                    items:
                      description: A Unit is a systemd unit file.
                      properties:
                        content:
                          description: Content is the text itself.
                          type: string
                        contentFrom:
                          description: ContentFrom reads it from the pool's namespace.
                            A class may not use it.
                          properties:
                            configMapKeyRef:
                              description: ConfigMapKeyRef reads a ConfigMap's data
                                or binaryData.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                            secretKeyRef:
                              description: SecretKeyRef reads a Secret, which sends
                                the payload to S3.
                              properties:
                                key:
                                  description: Key is the key in its data.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                                name:
                                  description: Name is the object's name.
                                  maxLength: 253
                                  minLength: 1
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          type: object
                          x-kubernetes-validations:
                          - message: set one of secretKeyRef and configMapKeyRef
                            rule: has(self.secretKeyRef) != has(self.configMapKeyRef)
                        name:
                          description: Name ends in the unit's type, such as agent.service.
                          maxLength: 128
                          pattern: ^[A-Za-z0-9][A-Za-z0-9:_.@-]*\.(service|socket|timer|path|mount|automount|swap|target|slice)$
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set one of content and contentFrom
                        rule: has(self.content) != has(self.contentFrom)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              nodeRoleArn:
                description: |-
                  NodeRoleARN is the nodes' IAM role. {namespace} stands for the pool's
                  namespace, which gives each team a role of its own.
                maxLength: 1024
                pattern: ^arn:aws[a-z-]*:iam::[0-9]{12}:role/([\w+=,.@/-]|\{namespace\})+$
                type: string
                x-kubernetes-validations:
                - message: 'the role''s account is the cluster''s, and is immutable:
                    create another class'
                  rule: self.split(':')[4] == oldSelf.split(':')[4]
              optionalNodeRoles:
                description: |-
                  OptionalNodeRoles are the roles that a pool may ask for by name, in place of
                  nodeRoleArn. Every pool of the class may.
                items:
                  description: A NodeRole is an IAM role that is offered to pools
                    under a name.
                  properties:
                    arn:
                      description: |-
                        ARN is the role, in the account of nodeRoleArn. {namespace} stands for the
                        pool's namespace.
                      maxLength: 1024
                      pattern: ^arn:aws[a-z-]*:iam::[0-9]{12}:role/([\w+=,.@/-]|\{namespace\})+$
                      type: string
                    name:
                      description: Name is what a pool's nodeRole says.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - arn
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              optionalSecurityGroups:
                description: OptionalSecurityGroups are the groups that a pool may
                  ask for by name.
                items:
                  description: A SecurityGroup is offered to pools under a name.
                  properties:
                    id:
                      description: ID is the group's ID.
                      pattern: ^sg-[0-9a-f]+$
                      type: string
                    name:
                      description: Name is what a pool's securityGroups lists.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - id
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              optionalSubnets:
                description: |-
                  OptionalSubnets are the sets of subnets that a pool may ask for by name, in
                  place of subnetIds.
                items:
                  description: A SubnetSet is some subnets that are offered to pools
                    under a name.
                  properties:
                    ids:
                      description: IDs are the subnets, in the cluster's VPC.
                      items:
                        pattern: ^subnet-[0-9a-f]+$
                        type: string
                      maxItems: 32
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: Name is what a pool's subnets says.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - ids
                  - name
                  type: object
                maxItems: 64
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              policy:
                description: Policy limits what pools may ask for.
                properties:
                  allow:
                    description: Allow lists the privileged fields that pools may
                      set.
                    items:
                      description: |-
                        A Capability is a pool field that can give a team root on a node or its role, or that reaches
                        others' data or the internet.
                      enum:
                      - proxy
                      - trustedCAs
                      - registryMirrors
                      - kubelet
                      - files
                      - units
                      - scripts
                      - userData
                      - sshKeyName
                      - metadataOptions
                      - publicAddress
                      - snapshots
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  instanceTypes:
                    description: InstanceTypes are patterns, such as m6i.*, of the
                      types allowed.
                    items:
                      type: string
                    maxItems: 128
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                  maxSize:
                    description: MaxSize is the greatest size.max of one pool.
                    format: int32
                    minimum: 1
                    type: integer
                  namespaces:
                    description: Namespaces are patterns, such as team-*, of those
                      that may use the class.
                    items:
                      type: string
                    maxItems: 128
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              providerConfigRef:
                description: |-
                  ProviderConfigRef names the ClusterProviderConfig to reach AWS with. The
                  default is the one named default.
                properties:
                  name:
                    description: Name is its name.
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              region:
                description: Region is the cluster's AWS region.
                maxLength: 32
                pattern: ^[a-z]+(-[a-z]+)+-[0-9]+$
                type: string
                x-kubernetes-validations:
                - message: 'region is immutable: create another class'
                  rule: self == oldSelf
              releases:
                description: Releases says which releases and AMIs pools may run.
                properties:
                  blocked:
                    description: |-
                      Blocked are releases or AMIs. No pool moves to one, and pools on one move off,
                      even if they pin it. A date such as "20261224" blocks it for every Kubernetes version.
                    items:
                      maxLength: 64
                      minLength: 1
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  follow:
                    description: Follow makes Latest what has proved itself in another
                      class.
                    properties:
                      className:
                        description: ClassName is a class on the same control plane.
                        maxLength: 63
                        minLength: 1
                        type: string
                      soak:
                        description: Soak is how long a release has to run healthy
                          there, such as 72h.
                        maxLength: 16
                        pattern: ^([0-9]{1,5}[hms])+$
                        type: string
                    required:
                    - className
                    type: object
                  required:
                    description: Required are the oldest releases that pools may run.
                    items:
                      description: A Requirement moves the pools that run an older
                        release, in their windows.
                      properties:
                        by:
                          description: |-
                            By is when older pools move in spite of their own pin, pause and windows. They
                            still keep to stages, the class's pause and disruption budgets.
                          format: date-time
                          type: string
                        family:
                          description: Family is one of EKS's.
                          enum:
                          - AL2023
                          - AL2
                          - Bottlerocket
                          - Windows
                          - Ubuntu
                          - Ignition
                          - Custom
                          type: string
                        id:
                          description: ID is the oldest AMI of that image that may
                            run, by its creation date.
                          pattern: ^ami-[0-9a-f]+$
                          type: string
                        image:
                          description: Image names one of the class's images.
                          maxLength: 63
                          type: string
                        release:
                          description: |-
                            Release is the oldest of that family that may run: a date such as "20261224",
                            or for Bottlerocket a version.
                          maxLength: 64
                          pattern: ^[0-9][0-9a-f.-]*$
                          type: string
                      type: object
                      x-kubernetes-validations:
                      - message: set family and release, or image and id
                        rule: has(self.family) == has(self.release) && has(self.image)
                          == has(self.id) && has(self.family) != has(self.image)
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              rollout:
                description: Rollout paces changes across the class's pools.
                properties:
                  maintenanceWindows:
                    description: |-
                      MaintenanceWindows apply to pools that have none of their own. With none
                      at all, a change starts at once.
                    items:
                      description: A MaintenanceWindow is a recurring time in which
                        changes may start.
                      properties:
                        duration:
                          description: Duration is how long it stays open, such as
                            2h or 90m.
                          maxLength: 16
                          pattern: ^([0-9]+[hms])+$
                          type: string
                        schedule:
                          description: Schedule is when the window opens, as five
                            cron fields.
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
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: atomic
                  maxConcurrent:
                    description: MaxConcurrent is how many pools may roll at once.
                      The default is 3.
                    format: int32
                    minimum: 1
                    type: integer
                  paused:
                    description: Paused pauses every pool of the class. No pool's
                      override passes it.
                    type: boolean
                  stages:
                    description: |-
                      Stages are the order in which a change from the class, or a release, reaches
                      pools. A pool is in the first that it matches, and goes last if it matches none.
                    items:
                      description: A Stage is a set of pools that take a change before
                        later ones do.
                      properties:
                        name:
                          description: Name is what the status calls it.
                          maxLength: 63
                          pattern: ^[a-z0-9]([a-z0-9-]*[a-z0-9])?$
                          type: string
                        namespaces:
                          description: Namespaces are patterns, such as *-dev. With
                            a selector, a pool has to match both.
                          items:
                            type: string
                          maxItems: 128
                          type: array
                          x-kubernetes-list-type: atomic
                        selector:
                          description: Selector matches the labels of a NodePool,
                            or of its claim.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        soak:
                          description: Soak is how long its pools have to stay healthy
                            with a change, such as 24h.
                          maxLength: 16
                          pattern: ^([0-9]{1,5}[hms])+$
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                type: object
              securityGroupIds:
                description: SecurityGroupIDs are attached to every node.
                items:
                  pattern: ^sg-[0-9a-f]+$
                  type: string
                maxItems: 15
                type: array
                x-kubernetes-list-type: atomic
              storage:
                description: Storage is where payloads are kept.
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
                    description: KMSKeyID encrypts objects with this key instead of
                      S3's own.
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
                x-kubernetes-validations:
                - message: 'storage is immutable: create another class'
                  rule: self == oldSelf
              subnetIds:
                description: SubnetIDs are where nodes start.
                items:
                  pattern: ^subnet-[0-9a-f]+$
                  type: string
                maxItems: 32
                minItems: 1
                type: array
                x-kubernetes-list-type: atomic
              tags:
                additionalProperties:
                  type: string
                description: Tags are added to every pool's. A pool may not change
                  them.
                maxProperties: 40
                type: object
            required:
            - clusterName
            - nodeRoleArn
            - region
            - storage
            - subnetIds
            type: object
          status:
            description: NodePoolClassStatus holds what the provider read from AWS,
              once for all pools, and how those fare.
            properties:
              cluster:
                description: Cluster is what a node needs to join.
                properties:
                  certificateAuthority:
                    description: CertificateAuthority is the API server's CA, as base64
                      of PEM.
                    type: string
                  created:
                    description: Created tells the cluster from an earlier one of
                      its name.
                    format: date-time
                    type: string
                  endpoint:
                    description: Endpoint is the API server's URL.
                    type: string
                  privateEndpoint:
                    description: PrivateEndpoint is true if the API server has an
                      address inside the VPC.
                    type: boolean
                  securityGroupId:
                    description: SecurityGroupID is the cluster security group.
                    type: string
                  serviceCIDR:
                    description: ServiceCIDR is the range of service addresses, IPv4
                      or IPv6.
                    type: string
                  version:
                    description: Version is the control plane's Kubernetes version.
                    type: string
                  vpcCIDRs:
                    description: VPCCIDRs are the ranges of the cluster's VPC.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - certificateAuthority
                - endpoint
                - serviceCIDR
                - version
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
              images:
                description: |-
                  Images gives what Latest stands for: the release of EKS's images, by AMI type,
                  and the AMI of the class's own, by name.
                items:
                  description: ImageFacts are the current state of one image.
                  properties:
                    architecture:
                      description: 'Architecture is that AMI''s: x86_64 or arm64.'
                      type: string
                    id:
                      description: |-
                        ID is the AMI of one of the class's images. It is unset while the image's
                        ssmParameter has never been read.
                      type: string
                    kubernetesVersion:
                      description: |-
                        KubernetesVersion is set where this is not the image for the control
                        plane's version, but for an older one.
                      type: string
                    name:
                      description: Name is an EKS AMI type, or the name of one of
                        the class's images.
                      type: string
                    newest:
                      description: Newest is the release or the AMI that AWS has,
                        if the class's releases hold it back.
                      type: string
                    previous:
                      description: Previous is what Latest stood for before, and does
                        again if its successor is blocked.
                      type: string
                    proven:
                      description: Proven is true if the release or the AMI has run
                        healthy in the class that is followed.
                      type: boolean
                    release:
                      description: Release is the newest release of one of EKS's images
                        that the class's releases allow.
                      type: string
                    rootDeviceName:
                      description: RootDeviceName is where that AMI expects its root
                        volume.
                      type: string
                    ssmParameter:
                      description: SSMParameter is where that AMI was read from, as
                        the spec names it.
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              leftBehind:
                description: |-
                  LeftBehind lists, by name, the first 50 node groups that a pool of this class
                  made and that no NodeGroup on this control plane manages. A group that
                  does not name its class is listed by every class of the cluster.
                items:
                  description: A LeftBehindGroup is a node group in EKS that has outlived
                    its NodeGroup resource.
                  properties:
                    name:
                      description: Name is the group's name in EKS.
                      type: string
                    namespace:
                      description: Namespace is that of the pool that made it.
                      type: string
                    pool:
                      description: Pool is the name of the pool that made it.
                      type: string
                  required:
                  - name
                  - namespace
                  - pool
                  type: object
                maxItems: 50
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this describes.
                format: int64
                type: integer
              pools:
                description: Pools counts the class's pools. It may trail them by
                  a minute or two.
                properties:
                  behind:
                    description: Behind run a blocked release, or one older than is
                      required, whatever else they do.
                    format: int32
                    type: integer
                  changing:
                    description: Changing have work under way.
                    format: int32
                    type: integer
                  failed:
                    description: Failed need a person.
                    format: int32
                    type: integer
                  invalid:
                    description: Invalid have a spec that cannot be carried out.
                    format: int32
                    type: integer
                  settled:
                    description: Settled are what their specs ask for.
                    format: int32
                    type: integer
                  total:
                    description: Total is the number of pools.
                    format: int32
                    type: integer
                  waiting:
                    description: Waiting have a change that is held back.
                    format: int32
                    type: integer
                required:
                - behind
                - changing
                - failed
                - invalid
                - settled
                - total
                - waiting
                type: object
              required:
                description: Required has an entry for each of releases.required.
                items:
                  description: RequirementFacts are what the provider has found of
                    one of releases.required.
                  properties:
                    due:
                      description: Due is true once its date has passed.
                      type: boolean
                    id:
                      description: ID is its id, if it has one.
                      type: string
                    older:
                      description: Older are the AMIs in use that were created before
                        its id, or no longer exist.
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    unread:
                      description: Unread is true if that AMI could not be read. Pools
                        of its image then hold.
                      type: boolean
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              rollout:
                description: Rollout says how far a change from the class has got.
                properties:
                  basis:
                    description: Basis identifies the spec and the facts of the class
                      that this is about.
                    type: string
                  behind:
                    description: Behind are the first pools that count as behind.
                    items:
                      description: A NamedPool is a pool in a list of a class's status.
                      properties:
                        pool:
                          description: Pool is NAMESPACE/NAME.
                          type: string
                        reason:
                          description: Reason is why it is in the list.
                          type: string
                      required:
                      - pool
                      - reason
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  broken:
                    description: Broken are the first pools that the class's change
                      has failed on, or made invalid.
                    items:
                      description: A NamedPool is a pool in a list of a class's status.
                      properties:
                        pool:
                          description: Pool is NAMESPACE/NAME.
                          type: string
                        reason:
                          description: Reason is why it is in the list.
                          type: string
                      required:
                      - pool
                      - reason
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  passed:
                    description: Passed is how many stages the change has passed.
                      The next one's pools may start.
                    format: int32
                    type: integer
                  skipped:
                    description: Skipped are the first pools that cannot take part
                      in their stage.
                    items:
                      description: A NamedPool is a pool in a list of a class's status.
                      properties:
                        pool:
                          description: Pool is NAMESPACE/NAME.
                          type: string
                        reason:
                          description: Reason is why it is in the list.
                          type: string
                      required:
                      - pool
                      - reason
                      type: object
                    maxItems: 10
                    type: array
                    x-kubernetes-list-type: atomic
                  stage:
                    description: Stage is the one in progress. It is unset for the
                      pools that match none.
                    type: string
                  until:
                    description: Until is when the stage's soak ends, if it has begun.
                    format: date-time
                    type: string
                  waitingFor:
                    description: WaitingFor says what keeps the change from going
                      on, or from ending.
                    type: string
                type: object
              subnets:
                description: Subnets gives the zone of each subnet.
                items:
                  description: SubnetFacts place a subnet.
                  properties:
                    id:
                      description: ID is the subnet's ID.
                      type: string
                    zone:
                      description: Zone is its availability zone.
                      type: string
                  required:
                  - id
                  - zone
                  type: object
                type: array
                x-kubernetes-list-type: atomic
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
