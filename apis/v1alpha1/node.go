package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Node says how to prepare a node. What an image family cannot do is refused.
type Node struct {
	// Proxy is the way out for the bootstrap, containerd, kubelet, the package
	// manager and the SSM agent.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`

	// TrustedCAs are added to the system's trust store.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	TrustedCAs []TrustedCA `json:"trustedCAs,omitempty"`

	// RegistryMirrors redirect image pulls.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=registry
	// +optional
	RegistryMirrors []RegistryMirror `json:"registryMirrors,omitempty"`

	// Kubelet adds to kubelet's configuration.
	// +optional
	Kubelet Kubelet `json:"kubelet,omitzero"`

	// Files are written before kubelet starts.
	// +kubebuilder:validation:MaxItems=128
	// +listType=map
	// +listMapKey=path
	// +optional
	Files []File `json:"files,omitempty"`

	// Units are systemd units, enabled and started before kubelet starts.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Units []Unit `json:"units,omitempty"`

	// Scripts run once each, in order within their phase.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Scripts []Script `json:"scripts,omitempty"`
}

// Proxy is an HTTP proxy.
// +kubebuilder:validation:XValidation:rule="has(self.http) || has(self.https)",message="set http, https or both"
type Proxy struct {
	// HTTP is the proxy's URL for plain requests.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	HTTP string `json:"http,omitempty"`

	// HTTPS is the proxy's URL for TLS requests.
	// +kubebuilder:validation:MaxLength=512
	// +optional
	HTTPS string `json:"https,omitempty"`

	// NoProxy lists hosts, domains and ranges to reach directly, beside those
	// that every node needs.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +listType=atomic
	// +optional
	NoProxy []string `json:"noProxy,omitempty"`
}

// Source is text given in place, or a reference to it.
type Source struct {
	// Content is the text itself.
	// +optional
	Content *string `json:"content,omitempty"`

	// ContentFrom reads it from the pool's namespace. A class may not use it.
	// +optional
	ContentFrom *ContentFrom `json:"contentFrom,omitempty"`
}

// ContentFrom refers to a key in the pool's own namespace.
// +kubebuilder:validation:XValidation:rule="has(self.secretKeyRef) != has(self.configMapKeyRef)",message="set one of secretKeyRef and configMapKeyRef"
type ContentFrom struct {
	// SecretKeyRef reads a Secret, which sends the payload to S3.
	// +optional
	SecretKeyRef *KeyRef `json:"secretKeyRef,omitempty"`

	// ConfigMapKeyRef reads a ConfigMap's data or binaryData.
	// +optional
	ConfigMapKeyRef *KeyRef `json:"configMapKeyRef,omitempty"`
}

// A KeyRef is one key of a Secret or ConfigMap.
type KeyRef struct {
	// Name is the object's name.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// Key is the key in its data.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// A TrustedCA is one or more PEM certificates.
// +kubebuilder:validation:XValidation:rule="has(self.content) != has(self.contentFrom)",message="set one of content and contentFrom"
type TrustedCA struct {
	// Name tells it from the others, and names its file.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Name string `json:"name"`

	Source `json:",inline"`
}

// A RegistryMirror serves a registry's images from elsewhere.
type RegistryMirror struct {
	// Registry is the host in image names, such as docker.io.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:[0-9]+)?$`
	Registry string `json:"registry"`

	// Endpoints are URLs, tried in order before the registry itself.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=512
	// +listType=atomic
	Endpoints []string `json:"endpoints"`
}

// Kubelet adds to kubelet's configuration.
type Kubelet struct {
	// Config holds fields of a KubeletConfiguration.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	Config *runtime.RawExtension `json:"config,omitempty"`

	// Flags are command line flags, each written --name=value.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=1024
	// +listType=atomic
	// +optional
	Flags []string `json:"flags,omitempty"`
}

// A File is written to each node, owned by root.
// +kubebuilder:validation:XValidation:rule="[has(self.content), has(self.contentBase64), has(self.contentFrom)].filter(x, x).size() == 1",message="set one of content, contentBase64 and contentFrom"
type File struct {
	// Path is absolute. Missing folders are created.
	// +kubebuilder:validation:MinLength=2
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path"`

	// Mode is octal, in quotes. The default is "0644", or "0600" for a Secret.
	// +kubebuilder:validation:Pattern=`^0?[0-7]{3}$`
	// +optional
	Mode string `json:"mode,omitempty"`

	Source `json:",inline"`

	// ContentBase64 is binary content.
	// +optional
	ContentBase64 *string `json:"contentBase64,omitempty"`
}

// A Unit is a systemd unit file.
// +kubebuilder:validation:XValidation:rule="has(self.content) != has(self.contentFrom)",message="set one of content and contentFrom"
type Unit struct {
	// Name ends in the unit's type, such as agent.service.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9:_.@-]*\.(service|socket|timer|path|mount|automount|swap|target|slice)$`
	Name string `json:"name"`

	Source `json:",inline"`
}

// ScriptPhase says when a script runs.
// +kubebuilder:validation:Enum=PreJoin;PostJoin
type ScriptPhase string

// The phases of a script.
const (
	PhasePreJoin  ScriptPhase = "PreJoin"
	PhasePostJoin ScriptPhase = "PostJoin"
)

// A Script runs once, as root.
// +kubebuilder:validation:XValidation:rule="has(self.content) != has(self.contentFrom)",message="set one of content and contentFrom"
type Script struct {
	// Name tells it from the others in logs.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Name string `json:"name"`

	// Phase is PreJoin by default: the node does not join if the script fails.
	// A PostJoin script runs once kubelet has started.
	// +optional
	Phase ScriptPhase `json:"phase,omitempty"`

	Source `json:",inline"`
}

// UserDataMode says how a team's user data meets ours.
// +kubebuilder:validation:Enum=Merge;Replace
type UserDataMode string

// UserDataStorage says where a payload is kept.
// +kubebuilder:validation:Enum=Auto;S3;Inline
type UserDataStorage string

// UserDataOnChange says what new content does to running nodes.
// +kubebuilder:validation:Enum=Roll;NewNodesOnly
type UserDataOnChange string

// The choices for user data.
const (
	ModeMerge   UserDataMode = "Merge"
	ModeReplace UserDataMode = "Replace"

	StorageAuto   UserDataStorage = "Auto"
	StorageS3     UserDataStorage = "S3"
	StorageInline UserDataStorage = "Inline"

	OnChangeRoll         UserDataOnChange = "Roll"
	OnChangeNewNodesOnly UserDataOnChange = "NewNodesOnly"
)

// UserData is a team's own user data, in the image family's native format.
// +kubebuilder:validation:XValidation:rule="!(has(self.content) && has(self.contentFrom))",message="set content or contentFrom, not both"
// +kubebuilder:validation:XValidation:rule="!(has(self.onChange) && self.onChange == 'NewNodesOnly' && has(self.storage) && self.storage == 'Inline')",message="NewNodesOnly content is always in S3: remove storage"
type UserData struct {
	Source `json:",inline"`

	// Mode is Merge by default. With Replace the payload is this content and
	// nothing else.
	// +optional
	Mode UserDataMode `json:"mode,omitempty"`

	// Storage is where the whole payload is kept. Auto, the default, uses the
	// launch template when the payload fits and holds nothing from a Secret, and
	// S3 otherwise. Inline is consent to show a Secret to anyone who can read the
	// template.
	// +optional
	Storage UserDataStorage `json:"storage,omitempty"`

	// OnChange is Roll by default. With NewNodesOnly, new content reaches the
	// nodes that start afterwards, and running nodes stay.
	// +optional
	OnChange UserDataOnChange `json:"onChange,omitempty"`
}
