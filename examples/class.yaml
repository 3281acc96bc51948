# The class that the other examples use. The provider writes the status; it is
# here so that the examples render without a cluster, and applying it is harmless.
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePoolClass
metadata:
  name: default
spec:
  region: eu-west-1
  clusterName: prod
  # With this, nodes are drained within their pods' disruption budgets, and new ones must be
  # healthy. It needs the access entry of nodepool setup, and deploy/workload-rbac.yaml in the cluster.
  # clusterAccess: {source: EKS}
  nodeRoleArn: arn:aws:iam::111122223333:role/prod-node
  subnetIds: [subnet-0a1b2c3d4e5f60001, subnet-0a1b2c3d4e5f60002]
  storage:
    bucket: prod-user-data
  images:
    - {name: flatcar, family: Ignition, id: ami-0123456789abcdef0}
    - {name: golden, family: AL2023, id: ami-0123456789abcdef1}
    - {name: al2, family: AL2, id: ami-0123456789abcdef2}
    - {name: ubuntu, family: Ubuntu, id: ami-0123456789abcdef3}
    - {name: bottlerocket, family: Bottlerocket, id: ami-0123456789abcdef4}
    - {name: windows, family: Windows, id: ami-0123456789abcdef5}
    - {name: appliance, family: Custom, id: ami-0123456789abcdef6}
  policy:
    allow: [proxy, trustedCAs, registryMirrors, kubelet, files, units, scripts, userData]
status:
  cluster:
    version: "1.33"
    endpoint: https://0123ABCD.gr7.eu-west-1.eks.amazonaws.com
    certificateAuthority: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSURDekNDQWZPZ0F3SUJBZ0lVTzZBTVdoVG5aalRFMHV5UHljTHJVRWVvd2tFd0RRWUpLb1pJaHZjTkFRRUwKQlFBd0ZURVRNQkVHQTFVRUF3d0thM1ZpWlhKdVpYUmxjekFlRncweU5qRXlNalV3TlRNNU16ZGFGdzB6TmpFeQpNakl3TlRNNU16ZGFNQlV4RXpBUkJnTlZCQU1NQ210MVltVnlibVYwWlhNd2dnRWlNQTBHQ1NxR1NJYjNEUUVCCkFRVUFBNElCRHdBd2dnRUtBb0lCQVFEaDRIaWxmMnY2bXJFcjB6TWR0ZWFkOUtCTFNCR0FtRER0eVNqeXczUjIKSFhsMko0OEZOdWVkWlBYcEtQTXYxTVUwd0wxcW5Jd2podnE4ekU3b1BmYTYzTnp2ZmNDcHBDN2swNEwwQVREago1Rm9tK0o0M3JtYzVoUUN6R01NNVVJNVNBNXF6OVgwejFCbFFHVVlmRndqVHRSa3RzVktmOWUzRVNOOGROaVlLClBOV1RzOW9UK2twdlY5VktVZERqZ0ZZeG5wRG80SnpYZFZTMU9obEE4ajZTeEdWTGhVYWZId3JyRWh3eWljWWYKOU4vdW9BcjRVY2R0OHFtQkdBLzNYeFVUNlNrRTFCNVd6REJtTVNXR1R5c1J0QXE1Rm5rVzloSnJzQ1ZOaDA0eQozRkhPdWtMZkIrRHBaQXhjMXJYV0Q0aDNtOUFyTjdMdzM1aDhwNkdQV1M3REFnTUJBQUdqVXpCUk1CMEdBMVVkCkRnUVdCQlRtRk80OHFZU2h0SDFRdUVaUERvajNGSVRiVkRBZkJnTlZIU01FR0RBV2dCVG1GTzQ4cVlTaHRIMVEKdUVaUERvajNGSVRiVkRBUEJnTlZIUk1CQWY4RUJUQURBUUgvTUEwR0NTcUdTSWIzRFFFQkN3VUFBNElCQVFDcgpQVk5ubzZDWEJDd2NYMHB4RXUzK0paaVh6YmZ5TllCanQ2b0M4SmozblZyeTdYL0ZCeVlVYmN3REZLL2g1M04yCkpycXNDQmZ5bHZRekNBMXZ4SmNwSlpoUnZKYXozQi8zQ1lTQWtkVjBXdVRyOWVGSmdza2xnNmF6UW9VRS9XczgKamM1N2VXMUNqK2IvTnBWQkxUcVF6SVRvdjdwK1M3Z0FOVEUydndCS1drZ2Q2aTVUcXM2NWd3dFVlcTRkaG5XZgpoalhUTlBKa0d0cEZvVk90OXRTRmlDOWtXZHVLaTUyT1krb2Z3MmlPUHVUa3R4MjhMNHF2dExidTFtUkh3cHNIClNmcXdXOHBUK0hLZklmeG95MGs2QkJmRUdRYUo5LzVONG54Ty84TnBZOHNwOW1QQXpQcXUyQkx5ZTl0VGZ3YlMKSTdMUVg2aDh1WlRKUHFnVmhaSTIKLS0tLS1FTkQgQ0VSVElGSUNBVEUtLS0tLQo=
    serviceCIDR: 172.20.0.0/16
    vpcCIDRs: [10.0.0.0/16]
    securityGroupId: sg-0123456789abcdef0
  subnets:
    - {id: subnet-0a1b2c3d4e5f60001, zone: eu-west-1a}
    - {id: subnet-0a1b2c3d4e5f60002, zone: eu-west-1b}
  images:
    - {name: AL2023_x86_64_STANDARD, release: 1.33.5-20261201}
    - {name: flatcar, id: ami-0123456789abcdef0}
    - {name: golden, id: ami-0123456789abcdef1}
    - {name: al2, id: ami-0123456789abcdef2}
    - {name: ubuntu, id: ami-0123456789abcdef3}
    - {name: bottlerocket, id: ami-0123456789abcdef4}
    - {name: windows, id: ami-0123456789abcdef5}
    - {name: appliance, id: ami-0123456789abcdef6}
