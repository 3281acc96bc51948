package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A ClusterProviderConfig says how the provider reaches AWS.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster,categories=crossplane
// +kubebuilder:printcolumn:name="SOURCE",type=string,JSONPath=".spec.credentials.source"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type ClusterProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +optional
	Spec ProviderConfigSpec `json:"spec,omitzero"`
}

// ClusterProviderConfigList is a list of ClusterProviderConfigs.
// +kubebuilder:object:root=true
type ClusterProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterProviderConfig `json:"items"`
}

// ProviderConfigSpec says how the provider reaches AWS.
type ProviderConfigSpec struct {
	// Credentials are the provider's own.
	// +optional
	Credentials Credentials `json:"credentials,omitzero"`

	// AssumeRoleChain lists roles to assume, each with the one before.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	AssumeRoleChain []AssumeRole `json:"assumeRoleChain,omitempty"`

	// Endpoint is one URL that takes the place of every AWS service's.
	// +kubebuilder:validation:Pattern=`^https?://`
	// +optional
	Endpoint string `json:"endpoint,omitempty"`
}

// CredentialsSource is where credentials come from.
// +kubebuilder:validation:Enum=DefaultChain;Secret
type CredentialsSource string

// The sources of credentials.
const (
	CredentialsDefaultChain CredentialsSource = "DefaultChain"
	CredentialsSecret       CredentialsSource = "Secret"
)

// Credentials are the provider's own.
// +kubebuilder:validation:XValidation:rule="(has(self.source) && self.source == 'Secret') == has(self.secretRef)",message="set source Secret and secretRef together"
type Credentials struct {
	// Source is DefaultChain by default: the AWS SDK's own search, which finds
	// IRSA and EKS Pod Identity.
	// +optional
	Source CredentialsSource `json:"source,omitempty"`

	// SecretRef holds a shared credentials file with a default profile.
	// +optional
	SecretRef *xpv2.SecretKeySelector `json:"secretRef,omitempty"`
}

// AssumeRole is one role to assume.
type AssumeRole struct {
	// RoleARN is the role.
	// +kubebuilder:validation:Pattern=`^arn:aws[a-z-]*:iam::[0-9]{12}:role/.+$`
	RoleARN string `json:"roleArn"`

	// ExternalID is what the role's trust policy asks for, if anything.
	// +optional
	ExternalID string `json:"externalId,omitempty"`
}
