# The Configuration would bring the other two by itself, but without their runtime
# configs. Each must have the name that Crossplane would give it: its path in the
# registry, with hyphens. The Compositions call the function by that name.
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata:
  name: provider-nodepool
  labels:
    app.kubernetes.io/part-of: nodepool
spec:
  package: provider-nodepool
  runtimeConfigRef: {name: provider-nodepool}
---
apiVersion: pkg.crossplane.io/v1
kind: Function
metadata:
  name: function-nodepool
  labels:
    app.kubernetes.io/part-of: nodepool
spec:
  package: function-nodepool
  runtimeConfigRef: {name: function-nodepool}
---
apiVersion: pkg.crossplane.io/v1
kind: Configuration
metadata:
  name: configuration-nodepool
  labels:
    app.kubernetes.io/part-of: nodepool
spec:
  package: configuration-nodepool
