# Every change comes up as a new group beside the old one, which is kept until the
# change has proved good. Until then a revert, or a failure, returns to the old nodes.
#
# Give the class clusterAccess: without it no Node's health is checked, and EKS
# overrides disruption budgets when it deletes the old group.
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: blue-green
  namespace: team-a
spec:
  instanceTypes: [m6i.large]
  size: {min: 3, max: 12}
  rollout:
    strategy: BlueGreen
    maxUnavailable: 2    # old nodes drained at a time
    deadline: 20m        # for new nodes to be healthy, and for each batch to drain
    soak: 30m            # the drained old group is kept this long
    onFailure: Rollback
    # To keep the old group until approved has the ID in status.pendingChange:
    # approval: Manual
    # approved: "3f9a1c"
