# EKS's Windows image. Files and scripts come first, then EKS's bootstrap.
apiVersion: v1
kind: ConfigMap
metadata:
  name: windows-setup
  namespace: team-a
data:
  exclusions.ps1: |
    $ErrorActionPreference = 'Stop'
    Add-MpPreference -ExclusionProcess "$env:ProgramFiles\containerd\containerd.exe"
---
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: windows
  namespace: team-a
spec:
  instanceTypes: [m6i.xlarge]
  size: {min: 1, max: 4}
  # Beside Linux pools it needs a role of its own, from the class's optionalNodeRoles.
  # nodeRole: windows
  image: {family: Windows, variant: Core2022}
  taints: [{key: os, value: windows, effect: NoSchedule}]
  node:
    files:
      - path: 'C:\ProgramData\agent\config.json'
        content: '{"team": "a"}'
    scripts:
      - name: exclusions
        contentFrom:
          configMapKeyRef: {name: windows-setup, key: exclusions.ps1}
---
# With one of the class's images, the pool can also pass flags to kubelet. The
# node role needs an access entry of type EC2_WINDOWS first.
apiVersion: nodepool.crossplane.io/v1alpha1
kind: NodePool
metadata:
  name: windows-pinned
  namespace: team-a
spec:
  instanceTypes: [m6i.xlarge]
  size: {min: 0, max: 4}
  image: {name: windows}
  maxPods: 14
  node:
    kubelet:
      flags: [--system-reserved=memory=1536Mi]
  userData:
    content: |
      <powershell>
      Set-TimeZone -Id 'UTC'
      </powershell>
