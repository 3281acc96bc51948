apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePoolClass
metadata:
  name: production
spec:
  region: eu-west-1
  clusterName: prod
  nodeRoleArn: arn:aws:iam::111122223333:role/prod-node
  subnetIds: [subnet-0a1b2c3d4e5f60001, subnet-0a1b2c3d4e5f60002]
  storage:
    bucket: prod-user-data
  defaults:
    image: {release: Latest}
    rollout: {onFailure: Rollback}
  releases:
    follow: {className: staging, soak: 72h}
  rollout:
    maintenanceWindows:
      - {schedule: "0 2 * * MON-THU", duration: 3h}
