package v1alpha1

import (
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A NodePoolClass is a platform team's offer: one cluster, its network, a
// bucket for user data, and the rules that pools must keep.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories=crossplane
// +kubebuilder:printcolumn:name="READY",type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="DEGRADED",type=string,JSONPath=".status.conditions[?(@.type=='Degraded')].status"
// +kubebuilder:printcolumn:name="CLUSTER",type=string,JSONPath=".spec.clusterName"
// +kubebuilder:printcolumn:name="REGION",type=string,JSONPath=".spec.region"
// +kubebuilder:printcolumn:name="VERSION",type=string,JSONPath=".status.cluster.version"
// +kubebuilder:printcolumn:name="STATE",type=string,JSONPath=".status.conditions[?(@.type=='Progressing')].reason"
// +kubebuilder:printcolumn:name="STAGE",type=string,JSONPath=".status.rollout.stage"
// +kubebuilder:printcolumn:name="POOLS",type=integer,JSONPath=".status.pools.total"
// +kubebuilder:printcolumn:name="BEHIND",type=integer,JSONPath=".status.pools.behind"
// +kubebuilder:printcolumn:name="AGE",type=date,JSONPath=".metadata.creationTimestamp"
type NodePoolClass struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec NodePoolClassSpec `json:"spec"`
	// +optional
	Status NodePoolClassStatus `json:"status,omitzero"`
}

// NodePoolClassList is a list of NodePoolClasses.
// +kubebuilder:object:root=true
type NodePoolClassList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []NodePoolClass `json:"items"`
}

// NodePoolClassSpec is what all pools of a class share.
type NodePoolClassSpec struct {
	// Region is the cluster's AWS region.
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-z]+(-[a-z]+)+-[0-9]+$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="region is immutable: create another class"
	Region string `json:"region"`

	// ClusterName is the EKS cluster that nodes join.
	// +kubebuilder:validation:MaxLength=100
	// +kubebuilder:validation:Pattern=`^[0-9A-Za-z][A-Za-z0-9_-]*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="clusterName is immutable: create another class"
	ClusterName string `json:"clusterName"`

	// ProviderConfigRef names the ClusterProviderConfig to reach AWS with. The
	// default is the one named default.
	// +optional
	ProviderConfigRef ProviderConfigRef `json:"providerConfigRef,omitzero"`

	// ClusterAccess lets the provider into the cluster, to judge new Nodes and to
	// drain old ones. Without it, EKS overrides disruption budgets when it deletes
	// or shrinks a group.
	// +optional
	ClusterAccess *ClusterAccess `json:"clusterAccess,omitempty"`

	// NodeRoleARN is the nodes' IAM role. {namespace} stands for the pool's
	// namespace, which gives each team a role of its own.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^arn:aws[a-z-]*:iam::[0-9]{12}:role/([\w+=,.@/-]|\{namespace\})+$`
	// +kubebuilder:validation:XValidation:rule="self.split(':')[4] == oldSelf.split(':')[4]",message="the role's account is the cluster's, and is immutable: create another class"
	NodeRoleARN string `json:"nodeRoleArn"`

	// OptionalNodeRoles are the roles that a pool may ask for by name, in place of
	// nodeRoleArn. Every pool of the class may.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	OptionalNodeRoles []NodeRole `json:"optionalNodeRoles,omitempty"`

	// SubnetIDs are where nodes start.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Pattern=`^subnet-[0-9a-f]+$`
	// +listType=atomic
	SubnetIDs []string `json:"subnetIds"`

	// OptionalSubnets are the sets of subnets that a pool may ask for by name, in
	// place of subnetIds.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	OptionalSubnets []SubnetSet `json:"optionalSubnets,omitempty"`

	// SecurityGroupIDs are attached to every node.
	// +kubebuilder:validation:MaxItems=15
	// +kubebuilder:validation:items:Pattern=`^sg-[0-9a-f]+$`
	// +listType=atomic
	// +optional
	SecurityGroupIDs []string `json:"securityGroupIds,omitempty"`

	// AttachClusterSecurityGroup is true by default.
	// +optional
	AttachClusterSecurityGroup *bool `json:"attachClusterSecurityGroup,omitempty"`

	// OptionalSecurityGroups are the groups that a pool may ask for by name.
	// +kubebuilder:validation:MaxItems=64
	// +listType=map
	// +listMapKey=name
	// +optional
	OptionalSecurityGroups []SecurityGroup `json:"optionalSecurityGroups,omitempty"`

	// Storage is where payloads are kept.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="storage is immutable: create another class"
	Storage Storage `json:"storage"`

	// Images are the images that a pool may ask for by name.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=name
	// +optional
	Images []ClassImage `json:"images,omitempty"`

	// Defaults apply to pools that leave a field out. Objects and maps are
	// filled key by key; a pool's list takes the place of the default.
	// +kubebuilder:validation:XValidation:rule="!has(self.rollout) || !has(self.rollout.override)",message="an override names one pool's change: set it on that pool"
	// +kubebuilder:validation:XValidation:rule="!has(self.rollout) || !has(self.rollout.approved)",message="approved names one pool's change: set it on that pool"
	// +optional
	Defaults Settings `json:"defaults,omitzero"`

	// Node is applied to every node before the pool's own, which may add to it
	// but not contradict it.
	// +optional
	Node Node `json:"node,omitzero"`

	// Tags are added to every pool's. A pool may not change them.
	// +kubebuilder:validation:MaxProperties=40
	// +optional
	Tags map[string]string `json:"tags,omitempty"`

	// Policy limits what pools may ask for.
	// +optional
	Policy Policy `json:"policy,omitzero"`

	// Rollout paces changes across the class's pools.
	// +optional
	Rollout ClassRollout `json:"rollout,omitzero"`

	// Releases says which releases and AMIs pools may run.
	// +optional
	Releases Releases `json:"releases,omitzero"`

	// Handovers move the pods of existing node groups to pools. They need clusterAccess.
	// Removing one uncordons its group.
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, b.to == a.to))",message="a pool takes over from one node group at a time"
	// +listType=map
	// +listMapKey=nodeGroup
	// +optional
	Handovers []Handover `json:"handovers,omitempty"`
}

// NamespacePlaceholder stands for the pool's namespace in a class's node roles.
const NamespacePlaceholder = "{namespace}"

// RoleFor returns the ARN of the role that a pool of a namespace asks for by a name, or
// by none. It is empty if the class offers no such role.
func (s *NodePoolClassSpec) RoleFor(namespace, name string) string {
	arn := s.NodeRoleARN
	if name != "" {
		i := slices.IndexFunc(s.OptionalNodeRoles, func(r NodeRole) bool { return r.Name == name })
		if i < 0 {
			return ""
		}
		arn = s.OptionalNodeRoles[i].ARN
	}
	return strings.ReplaceAll(arn, NamespacePlaceholder, namespace)
}

// SubnetsFor returns the subnets that a pool asks for by a name, or by none. There are
// none if the class offers no such set.
func (s *NodePoolClassSpec) SubnetsFor(name string) []string {
	if name == "" {
		return s.SubnetIDs
	}
	if i := slices.IndexFunc(s.OptionalSubnets, func(set SubnetSet) bool { return set.Name == name }); i >= 0 {
		return s.OptionalSubnets[i].IDs
	}
	return nil
}

// HandoverTo returns the node group that a pool takes over from, if there is one.
func (s *NodePoolClassSpec) HandoverTo(namespace, pool string) string {
	for _, h := range s.Handovers {
		if h.To == namespace+"/"+pool {
			return h.NodeGroup
		}
	}
	return ""
}

// A NodeRole is an IAM role that is offered to pools under a name.
type NodeRole struct {
	// Name is what a pool's nodeRole says.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// ARN is the role, in the account of nodeRoleArn. {namespace} stands for the
	// pool's namespace.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^arn:aws[a-z-]*:iam::[0-9]{12}:role/([\w+=,.@/-]|\{namespace\})+$`
	ARN string `json:"arn"`
}

// A SubnetSet is some subnets that are offered to pools under a name.
type SubnetSet struct {
	// Name is what a pool's subnets says.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// IDs are the subnets, in the cluster's VPC.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:Pattern=`^subnet-[0-9a-f]+$`
	// +listType=atomic
	IDs []string `json:"ids"`
}

// A Handover names a node group, and the pool that takes its place. The group's Nodes
// are drained. The group itself is never changed or deleted in AWS.
type Handover struct {
	// NodeGroup is the name of a managed node group of the class's cluster.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[0-9A-Za-z][A-Za-z0-9_-]*$`
	NodeGroup string `json:"nodeGroup"`

	// To is a pool of this class, as NAMESPACE/NAME.
	// +kubebuilder:validation:MaxLength=127
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?/[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	To string `json:"to"`
}

// ProviderConfigRef names a ClusterProviderConfig.
type ProviderConfigRef struct {
	// Name is its name.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// ClusterAccess says how the provider signs in to the cluster's API server.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set source Secret and secretRef together"
type ClusterAccess struct {
	// Source is EKS, to sign in with the provider config's AWS identity, or Secret.
	Source AccessSource `json:"source"`

	// SecretRef holds a kubeconfig. It may name no file, and run no program.
	// +optional
	SecretRef *xpv2.SecretKeySelector `json:"secretRef,omitempty"`
}

// An AccessSource is a way to sign in to a cluster.
// +kubebuilder:validation:Enum=EKS;Secret
type AccessSource string

// The ways to sign in.
const (
	AccessEKS    AccessSource = "EKS"
	AccessSecret AccessSource = "Secret"
)

// A SecurityGroup is offered to pools under a name.
type SecurityGroup struct {
	// Name is what a pool's securityGroups lists.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// ID is the group's ID.
	// +kubebuilder:validation:Pattern=`^sg-[0-9a-f]+$`
	ID string `json:"id"`
}

// Storage is a place in S3. A payload's key is PREFIX/CLUSTER/NAMESPACE/POOL/REVISION.
type Storage struct {
	// Bucket is an existing bucket in the class's region.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9][a-z0-9.-]+[a-z0-9]$`
	Bucket string `json:"bucket"`

	// Prefix starts every key. The default is nodepool.
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9_-][A-Za-z0-9_.-]*(/[A-Za-z0-9_-][A-Za-z0-9_.-]*)*$`
	// +optional
	Prefix string `json:"prefix,omitempty"`

	// KMSKeyID encrypts objects with this key instead of S3's own.
	// +kubebuilder:validation:MaxLength=2048
	// +optional
	KMSKeyID string `json:"kmsKeyId,omitempty"`

	// BucketOwner is the account that must own the bucket. The default is the
	// cluster's.
	// +kubebuilder:validation:MaxLength=12
	// +kubebuilder:validation:Pattern=`^[0-9]{12}$`
	// +optional
	BucketOwner string `json:"bucketOwner,omitempty"`
}

// A ClassImage is an AMI that pools may boot.
// +kubebuilder:validation:XValidation:rule="has(self.id) != has(self.ssmParameter)",message="set one of id and ssmParameter"
type ClassImage struct {
	// Name is what a pool's image.name says.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`

	// Family says what user data the image understands.
	Family Family `json:"family"`

	// ID pins an AMI. Changing it rolls every pool of this image.
	// +kubebuilder:validation:Pattern=`^ami-[0-9a-f]+$`
	// +optional
	ID string `json:"id,omitempty"`

	// SSMParameter holds the AMI's ID. {version} stands for the Kubernetes
	// version. New pools take its value, and pools with release Latest follow it.
	// +kubebuilder:validation:MaxLength=1011
	// +optional
	SSMParameter string `json:"ssmParameter,omitempty"`
}

// A Capability is a pool field that can give a team root on a node or its role, or that reaches
// others' data or the internet.
// +kubebuilder:validation:Enum=proxy;trustedCAs;registryMirrors;kubelet;files;units;scripts;userData;sshKeyName;metadataOptions;publicAddress;snapshots
type Capability string

// The capabilities.
const (
	AllowProxy           Capability = "proxy"
	AllowTrustedCAs      Capability = "trustedCAs"
	AllowRegistryMirrors Capability = "registryMirrors"
	AllowKubelet         Capability = "kubelet"
	AllowFiles           Capability = "files"
	AllowUnits           Capability = "units"
	AllowScripts         Capability = "scripts"
	AllowUserData        Capability = "userData"
	AllowSSHKeyName      Capability = "sshKeyName"
	AllowMetadataOptions Capability = "metadataOptions"
	AllowPublicAddress   Capability = "publicAddress"
	AllowSnapshots       Capability = "snapshots"
)

// Policy limits pools. A missing limit is no limit, except allow, which starts
// empty. A pool that breaks a rule keeps running, but starts no roll or
// replacement until it complies.
type Policy struct {
	// Namespaces are patterns, such as team-*, of those that may use the class.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	Namespaces []string `json:"namespaces,omitempty"`

	// InstanceTypes are patterns, such as m6i.*, of the types allowed.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +listType=atomic
	// +optional
	InstanceTypes []string `json:"instanceTypes,omitempty"`

	// MaxSize is the greatest size.max of one pool.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxSize int32 `json:"maxSize,omitempty"`

	// Allow lists the privileged fields that pools may set.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Allow []Capability `json:"allow,omitempty"`
}
