# Nodes with NVIDIA GPUs, that scale up from zero. The variant brings the drivers. Pods
# also need NVIDIA's device plugin in the cluster, and must tolerate the taint.
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: gpu
  namespace: team-a
spec:
  instanceTypes: [g6.xlarge, g5.xlarge]
  size: {min: 0, max: 4}
  image: {variant: NVIDIA}
  volumes:
    root: {size: 200Gi}
  taints:
    - {key: nvidia.com/gpu, effect: NoSchedule}
  repair:
    enabled: true
    maxUnhealthy: 50%
