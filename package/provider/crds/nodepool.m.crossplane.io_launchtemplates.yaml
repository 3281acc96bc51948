---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: launchtemplates.nodepool.m.crossplane.io
spec:
  group: nodepool.m.crossplane.io
  names:
    categories:
    - crossplane
    - managed
    - nodepoolparts
    kind: LaunchTemplate
    listKind: LaunchTemplateList
    plural: launchtemplates
    singular: launchtemplate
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
    - jsonPath: .spec.forProvider.desired.revision
      name: REVISION
      type: string
    - jsonPath: .status.conditions[?(@.reason=='DeletionBlocked')].message
      name: BLOCKED-BY
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A LaunchTemplate is a pool's EC2 launch template, with one version for each
          revision that is in use or kept as history.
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
            description: LaunchTemplateSpec is the desired state of a LaunchTemplate.
            properties:
              forProvider:
                description: ForProvider describes the template.
                properties:
                  desired:
                    description: |-
                      Desired is the revision that must have a version. Without it the provider
                      only reports what AWS has, so that the function can keep what runs.
                    properties:
                      capacityBlockType:
                        description: |-
                          CapacityBlockType is the instance type of a capacity block, which EKS
                          wants here and not on the node group.
                        type: string
                      capacityReservation:
                        description: CapacityReservation targets reserved capacity.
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
                        - message: set one of id, resourceGroupArn and preference;
                            only the preference Only goes with another
                          rule: '[has(self.id), has(self.resourceGroupArn), has(self.preference)
                            && self.preference != ''Only''].filter(x, x).size() <=
                            1'
                      cpu:
                        description: CPU sets the processors.
                        properties:
                          cores:
                            description: Cores is the number of cores. The default
                              is the instance type's.
                            format: int32
                            maximum: 4096
                            minimum: 1
                            type: integer
                          credits:
                            description: Credits says whether a burstable type may
                              spend more than it has earned. The default is the account's.
                            enum:
                            - Standard
                            - Unlimited
                            type: string
                          threadsPerCore:
                            description: ThreadsPerCore is 1 to turn multithreading
                              off.
                            format: int32
                            maximum: 2
                            minimum: 1
                            type: integer
                        type: object
                        x-kubernetes-validations:
                        - message: set cores and threadsPerCore together
                          rule: has(self.cores) == has(self.threadsPerCore)
                      dedicated:
                        description: Dedicated is true for hardware that no other
                          account uses.
                        type: boolean
                      detailedMonitoring:
                        description: DetailedMonitoring sends metrics every minute.
                        type: boolean
                      disks:
                        description: Disks are the block device mappings.
                        items:
                          description: A Disk is an EBS volume.
                          properties:
                            deviceName:
                              description: DeviceName is where it is attached.
                              type: string
                            encrypted:
                              description: Encrypted says whether it is.
                              type: boolean
                            iops:
                              description: IOPS is provisioned operations a second.
                              format: int32
                              type: integer
                            kmsKeyId:
                              description: KMSKeyID is the key, unless that is the
                                account's default.
                              type: string
                            sizeGiB:
                              description: SizeGiB is its size, unless that is the
                                image's.
                              format: int32
                              type: integer
                            snapshotId:
                              description: SnapshotID is what it is filled from.
                              type: string
                            throughput:
                              description: Throughput is in MiB/s.
                              format: int32
                              type: integer
                            type:
                              description: Type is the EBS volume type.
                              type: string
                          required:
                          - deviceName
                          - encrypted
                          - type
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      efaInterfaces:
                        description: EFAInterfaces is the number of Elastic Fabric
                          Adapters.
                        format: int32
                        type: integer
                      efaOnly:
                        description: EFAOnly makes them efa-only interfaces, beside
                          an ordinary one.
                        type: boolean
                      fingerprint:
                        description: |-
                          Fingerprint is the function's note of the inputs, from which it tells
                          which fields differ between two revisions.
                        maxLength: 136
                        type: string
                      imageId:
                        description: ImageID is the AMI, unless EKS picks it.
                        type: string
                      keyName:
                        description: KeyName is the name of a key pair.
                        type: string
                      metadata:
                        description: Metadata configures the instance metadata service.
                        properties:
                          allowV1:
                            description: AllowV1 serves requests without a token too.
                            type: boolean
                          hopLimit:
                            description: HopLimit is how far a token's reply may travel.
                            format: int32
                            type: integer
                          ipv6:
                            description: IPv6 serves on the IPv6 address too.
                            type: boolean
                        required:
                        - hopLimit
                        type: object
                      payload:
                        description: Payload is set if the user data is a stub that
                          fetches from S3.
                        properties:
                          rotating:
                            description: Rotating is true if new bytes may overwrite
                              them.
                            type: boolean
                          sha256:
                            description: |-
                              SHA256 is their checksum, in hex. A template version of rotating content
                              has none.
                            pattern: ^[0-9a-f]{64}$
                            type: string
                        type: object
                      placementGroup:
                        description: PlacementGroup is the name of a placement group.
                        type: string
                      publicAddress:
                        description: PublicAddress overrides the subnet's choice.
                        type: boolean
                      revision:
                        description: Revision is the digest of the inputs.
                        pattern: ^[0-9a-f]{20}$
                        type: string
                      securityGroupIds:
                        description: SecurityGroupIDs are all of the groups. With
                          none, EKS attaches the cluster's.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      userData:
                        description: UserData is the payload or its stub, in base64.
                        format: byte
                        type: string
                    required:
                    - metadata
                    - revision
                    type: object
                  hardware:
                    description: |-
                      Hardware is what the desired revision is to run on. Nothing is written for either until
                      both have been checked against EC2's facts.
                    properties:
                      amiType:
                        description: AMIType is EKS's name of its image, or CUSTOM
                          where the template has an AMI.
                        type: string
                      capacityType:
                        description: CapacityType is how instances are bought.
                        enum:
                        - OnDemand
                        - Spot
                        - CapacityBlock
                        type: string
                      diskFields:
                        description: DiskFields has, for each of the revision's disks,
                          the field of the pool that describes it.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      instanceTypes:
                        description: InstanceTypes are the types to launch, unless
                          the template has one.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      nodeRoleArn:
                        description: NodeRoleARN is the nodes' IAM role.
                        type: string
                      olderVersion:
                        description: OlderVersion is the Kubernetes version that is
                          asked for, if the control plane's is newer.
                        type: string
                      subnetIds:
                        description: SubnetIDs are where nodes start.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                      zones:
                        description: Zones are those of its subnets.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - amiType
                    - capacityType
                    - nodeRoleArn
                    - subnetIds
                    type: object
                  revisionHistoryLimit:
                    description: RevisionHistoryLimit is how many versions are kept
                      beside those in use.
                    format: int32
                    minimum: 0
                    type: integer
                  tags:
                    additionalProperties:
                      type: string
                    description: Tags go on the template, and through a new version
                      on what it launches.
                    type: object
                required:
                - revisionHistoryLimit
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
            description: LaunchTemplateStatus is the observed state of a LaunchTemplate.
            properties:
              atProvider:
                description: AtProvider is what AWS has.
                properties:
                  check:
                    description: Check is the outcome of the last check against EC2's
                      facts.
                    properties:
                      faults:
                        description: Faults are why it cannot.
                        items:
                          description: A FieldFault is something wrong with a field
                            of a pool.
                          properties:
                            field:
                              description: Field is a path from the pool's spec.
                              type: string
                            message:
                              description: Message says what is wrong, and how to
                                fix it.
                              type: string
                          required:
                          - field
                          - message
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      of:
                        description: Of identifies the two.
                        type: string
                    type: object
                  id:
                    description: ID is the template's ID, once it exists.
                    type: string
                  nodeGroups:
                    description: |-
                      NodeGroups are all of the pool's groups in EKS. From them a rebuilt control
                      plane learns of a group that the spec no longer describes.
                    items:
                      description: A GroupSummary is enough of a node group to take
                        it back.
                      properties:
                        amiType:
                          description: AMIType is EKS's name of its image, or CUSTOM
                            where the template has an AMI.
                          type: string
                        capacityType:
                          description: CapacityType is how instances are bought.
                          enum:
                          - OnDemand
                          - Spot
                          - CapacityBlock
                          type: string
                        instanceTypes:
                          description: InstanceTypes are the types to launch, unless
                            the template has one.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        max:
                          description: Max is the greatest number of its nodes.
                          format: int32
                          type: integer
                        name:
                          description: Name is its name in EKS.
                          type: string
                        nodeRoleArn:
                          description: NodeRoleARN is the nodes' IAM role.
                          type: string
                        state:
                          description: State is EKS's, such as ACTIVE.
                          type: string
                        subnetIds:
                          description: SubnetIDs are where nodes start.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        unclaimed:
                          description: Unclaimed is true if no NodeGroup stands for
                            it.
                          type: boolean
                      required:
                      - amiType
                      - capacityType
                      - max
                      - name
                      - nodeRoleArn
                      - state
                      - subnetIds
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  orphanedObjects:
                    description: |-
                      OrphanedObjects are the revisions whose object nothing needs and no Object stands
                      for, while the template's own policies do not let it delete them.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                  versions:
                    description: Versions are those that hold one of the pool's revisions,
                      oldest first.
                    items:
                      description: A Version is one version of the template.
                      properties:
                        autoscalerTags:
                          additionalProperties:
                            type: string
                          description: AutoscalerTags are those that the first release
                            put on instances, and so in a revision.
                          type: object
                        created:
                          description: Created is when EC2 made it.
                          format: date-time
                          type: string
                        fingerprint:
                          description: |-
                            Fingerprint is the function's note of the inputs, from which it tells
                            which fields differ between two revisions.
                          maxLength: 136
                          type: string
                        imageId:
                          description: ImageID is its AMI, unless EKS picks it.
                          type: string
                        number:
                          description: |-
                            Number is EC2's version number. It is 0 for a revision that can still be
                            launched although someone deleted its version.
                          format: int64
                          type: integer
                        payload:
                          description: Payload is set if the user data is a stub that
                            fetches from S3.
                          properties:
                            rotating:
                              description: Rotating is true if new bytes may overwrite
                                them.
                              type: boolean
                            sha256:
                              description: |-
                                SHA256 is their checksum, in hex. A template version of rotating content
                                has none.
                              pattern: ^[0-9a-f]{64}$
                              type: string
                          type: object
                        revision:
                          description: Revision is the digest of the inputs.
                          pattern: ^[0-9a-f]{20}$
                          type: string
                        uses:
                          description: Uses say why it is kept. A version with none
                            is history.
                          items:
                            description: A Use is a reason to keep a version.
                            enum:
                            - Desired
                            - NodeGroup
                            - RunningUpdate
                            - FailedUpdate
                            - AutoScalingGroup
                            - Instances
                            - LastGood
                            - NotOurs
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - number
                      - revision
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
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
              supersededBy:
                description: SupersededBy is the newer term of another control plane,
                  once one has been seen.
                type: string
              term:
                description: |-
                  Term says since when this control plane manages the pool. It is put on the
                  pool's node groups as a tag, and the newest term wins. Without one the
                  provider writes nothing to AWS for the pool.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
