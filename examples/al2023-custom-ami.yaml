# One of the class's images, built on AL2023. NodePool writes the join, and merges
# the team's own NodeConfig and cloud-config with it.
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: golden
  namespace: team-a
spec:
  instanceTypes: [m6i.large]
  size: {min: 1, max: 10}
  image: {name: golden}
  labels: {team: a}
  taints:
    - {key: team, value: a, effect: NoSchedule}
  userData:
    contentFrom:
      configMapKeyRef: {name: golden, key: user-data}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: golden
  namespace: team-a
data:
  user-data: |
    MIME-Version: 1.0
    Content-Type: multipart/mixed; boundary="PART"

    --PART
    Content-Type: application/node.eks.aws

    apiVersion: node.eks.aws/v1alpha1
    kind: NodeConfig
    spec:
      containerd:
        config: |
          oom_score = -999

    --PART
    Content-Type: text/cloud-config

    #cloud-config
    ssh_pwauth: false

    --PART--
