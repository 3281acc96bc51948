apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePoolClass
metadata: {name: default}
spec:
  region: eu-west-1
  clusterName: prod
  nodeRoleArn: arn:aws:iam::111122223333:role/prod-node
  subnetIds: [subnet-a, subnet-b]
  optionalSecurityGroups: [{name: db, id: sg-db}, {name: cache, id: sg-cac}]
  storage: {bucket: prod-user-data}
  images:
    - {name: golden, family: AL2023, id: ami-601d}
    - {name: flatcar, family: Ignition, id: ami-f1a7}
    - {name: appliance, family: Custom, id: ami-a991}
    - {name: nightly, family: AL2023, ssmParameter: /images/nightly}
    - {name: ubuntu, family: Ubuntu, ssmParameter: "/images/ubuntu/{version}"}
  policy:
    allow: [proxy, trustedCAs, registryMirrors, kubelet, files, units, scripts, userData, sshKeyName, metadataOptions, publicAddress, snapshots]
status:
  cluster:
    version: "1.33"
    endpoint: https://0123ABCD.gr7.eu-west-1.eks.amazonaws.com
    certificateAuthority: $CA64
    serviceCIDR: 172.20.0.0/16
    vpcCIDRs: [10.0.0.0/16]
    securityGroupId: sg-c1
  subnets:
    - {id: subnet-a, zone: eu-west-1a}
    - {id: subnet-b, zone: eu-west-1b}
    - {id: subnet-c, zone: eu-west-1c}
  images:
    - {name: AL2023_x86_64_STANDARD, release: 1.33.5-20261201}
    - {name: AL2023_x86_64_STANDARD, kubernetesVersion: "1.32", release: 1.32.9-20261201}
    - {name: golden, id: ami-601d, architecture: x86_64}
    - {name: flatcar, id: ami-f1a7}
    - {name: appliance, id: ami-a991}
    - {name: nightly, id: ami-0001}
    - {name: ubuntu, id: ami-0133}
    - {name: ubuntu, kubernetesVersion: "1.32", id: ami-0132}
