# Both pods pass the restricted Pod Security level, and are sized for 500 pools.
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: provider-nodepool
spec:
  # Crossplane would name it after each revision, and the IAM role's trust would end with an upgrade.
  serviceAccountTemplate:
    metadata:
      name: provider-nodepool
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: package-runtime
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 100m, memory: 160Mi}
                limits: {memory: 256Mi}
              readinessProbe:
                httpGet: {path: /readyz, port: 8081}
              livenessProbe:
                httpGet: {path: /healthz, port: 8081}
                timeoutSeconds: 5
---
apiVersion: pkg.crossplane.io/v1beta1
kind: DeploymentRuntimeConfig
metadata:
  name: function-nodepool
spec:
  deploymentTemplate:
    spec:
      selector: {}
      template:
        spec:
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: package-runtime
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              resources:
                requests: {cpu: 100m, memory: 128Mi}
                limits: {memory: 384Mi}
              # The kubelet's gRPC probe cannot do mutual TLS.
              readinessProbe:
                tcpSocket: {port: grpc}
                periodSeconds: 2
              livenessProbe:
                httpGet: {path: /metrics, port: metrics}
                timeoutSeconds: 5
