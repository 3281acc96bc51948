apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePoolClass
metadata:
  name: staging
spec:
  region: eu-west-1
  clusterName: staging
  nodeRoleArn: arn:aws:iam::111122223333:role/staging-node
  subnetIds: [subnet-0a1b2c3d4e5f60001, subnet-0a1b2c3d4e5f60002]
  storage:
    bucket: staging-user-data
  defaults:
    image: {release: Latest}
    rollout: {onFailure: Rollback}
  rollout:
    maxConcurrent: 1
    stages:
      - name: canary
        selector: {matchLabels: {tier: canary}}
        soak: 2h
