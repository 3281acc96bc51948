package awssim

import "fmt"

// ProviderConfig returns the manifests that point the provider at a simulator.
func ProviderConfig(endpoint string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: aws, namespace: crossplane-system}
stringData: {credentials: %q}
---
apiVersion: nodepool.crossplane.io/v1alpha1
kind: ClusterProviderConfig
metadata: {name: default}
spec:
  endpoint: %q
  credentials:
    source: Secret
    secretRef: {namespace: crossplane-system, name: aws, key: credentials}
`, Credentials, endpoint)
}
