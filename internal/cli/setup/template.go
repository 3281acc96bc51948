package setup

// A Template is a CloudFormation template.
type Template struct {
	Version     string               `json:"AWSTemplateFormatVersion"`
	Description string               `json:"Description"`
	Parameters  map[string]Parameter `json:"Parameters,omitempty"`
	Resources   map[string]Resource  `json:"Resources"`
	Outputs     map[string]Output    `json:"Outputs,omitempty"`
}

// A Parameter is a value that is given when the stack is deployed.
type Parameter struct {
	Type           string `json:"Type"`
	Description    string `json:"Description"`
	AllowedPattern string `json:"AllowedPattern"`
	Default        string `json:"Default,omitempty"`
}

const (
	roleType        = "AWS::IAM::Role"
	accessEntryType = "AWS::EKS::AccessEntry"
)

// A Resource is a bucket, a bucket's policy, a role, a managed policy, an access entry or a Pod Identity association.
type Resource struct {
	Type                string     `json:"Type"`
	DependsOn           []string   `json:"DependsOn,omitempty"`
	DeletionPolicy      string     `json:"DeletionPolicy,omitempty"`
	UpdateReplacePolicy string     `json:"UpdateReplacePolicy,omitempty"`
	Properties          Properties `json:"Properties"`
}

// retained returns a resource that running nodes need, and that so outlives its
// stack. A stack that fails to be created leaves none in the way of the next try.
func retained(kind string, properties Properties) Resource {
	return Resource{Type: kind, DeletionPolicy: "RetainExceptOnCreate", UpdateReplacePolicy: "Retain", Properties: properties}
}

// Properties are those of all types of Resource.
type Properties struct {
	*BucketProperties
	*RoleProperties
	*AccessEntryProperties
	*PodIdentityProperties

	Bucket         *Ref      `json:"Bucket,omitempty"`
	ClusterName    string    `json:"ClusterName,omitempty"`
	Description    string    `json:"Description,omitempty"`
	Roles          []string  `json:"Roles,omitempty"`
	PolicyDocument *Document `json:"PolicyDocument,omitempty"`
}

// RoleProperties are the properties of an AWS::IAM::Role.
type RoleProperties struct {
	RoleName          string         `json:"RoleName"`
	Path              string         `json:"Path,omitempty"`
	Trust             *Trust         `json:"AssumeRolePolicyDocument"`
	ManagedPolicyARNs []string       `json:"ManagedPolicyArns,omitempty"`
	Policies          []InlinePolicy `json:"Policies,omitempty"`
}

// An InlinePolicy is a part of its role.
type InlinePolicy struct {
	PolicyName     string    `json:"PolicyName"`
	PolicyDocument *Document `json:"PolicyDocument"`
}

// PodIdentityProperties are the properties of an AWS::EKS::PodIdentityAssociation, but for its cluster.
type PodIdentityProperties struct {
	Namespace      string `json:"Namespace"`
	ServiceAccount string `json:"ServiceAccount"`
	RoleARN        Ref    `json:"RoleArn"`
}

// A Ref stands for a bucket's name, a managed policy's ARN or a parameter's
// value, or else for an attribute of a resource.
type Ref struct {
	Ref       string   `json:"Ref,omitempty"`
	Attribute []string `json:"Fn::GetAtt,omitempty"`
}

func arnOf(id string) Ref { return Ref{Attribute: []string{id, "Arn"}} }

// An Output is a value that the stack reports.
type Output struct {
	Description string `json:"Description"`
	Value       Ref    `json:"Value"`
}

// A Document is an IAM policy.
type Document struct {
	Version   string      `json:"Version"`
	Statement []Statement `json:"Statement"`
}

// A Statement allows or denies some actions.
type Statement struct {
	Sid       string    `json:"Sid"`
	Effect    string    `json:"Effect"`
	Principal string    `json:"Principal,omitempty"`
	Action    []string  `json:"Action"`
	Resource  []string  `json:"Resource"`
	Condition Condition `json:"Condition,omitempty"`
}

// A Condition holds, for each operator, the value that each key must have.
type Condition map[string]map[string]string

// A Trust is the policy that says who may assume a role.
type Trust struct {
	Version   string           `json:"Version"`
	Statement []TrustStatement `json:"Statement"`
}

// A TrustStatement admits a principal.
type TrustStatement struct {
	Effect    string    `json:"Effect"`
	Principal Principal `json:"Principal"`
	Action    []string  `json:"Action"`
	Condition Condition `json:"Condition,omitempty"`
}

// A Principal is an account, or some of AWS's services.
type Principal struct {
	AWS     string   `json:"AWS,omitempty"`
	Service []string `json:"Service,omitempty"`
}

const policyVersion = "2012-10-17"

func document(statements ...Statement) *Document {
	return &Document{Version: policyVersion, Statement: statements}
}

func trusting(who Principal, only Condition, actions ...string) *Trust {
	return &Trust{Version: policyVersion, Statement: []TrustStatement{{Effect: "Allow", Principal: who, Action: actions, Condition: only}}}
}

func allow(sid string, actions ...string) Statement {
	return Statement{Sid: sid, Effect: "Allow", Action: actions}
}

func (s Statement) on(resources ...string) Statement {
	s.Resource = resources
	return s
}

// when adds a condition, by an operator that the statement does not use yet.
func (s Statement) when(operator, key, value string) Statement {
	if s.Condition == nil {
		s.Condition = Condition{}
	}
	s.Condition[operator] = map[string]string{key: value}
	return s
}
