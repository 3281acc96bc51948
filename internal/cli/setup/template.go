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

// A Resource is a bucket, a bucket's policy, a managed policy or an access entry.
type Resource struct {
	Type                string     `json:"Type"`
	DeletionPolicy      string     `json:"DeletionPolicy,omitempty"`
	UpdateReplacePolicy string     `json:"UpdateReplacePolicy,omitempty"`
	Properties          Properties `json:"Properties"`
}

// Properties are those of all types of Resource.
type Properties struct {
	*BucketProperties
	*AccessEntryProperties

	Bucket         *Ref      `json:"Bucket,omitempty"`
	Description    string    `json:"Description,omitempty"`
	Roles          []string  `json:"Roles,omitempty"`
	PolicyDocument *Document `json:"PolicyDocument,omitempty"`
}

// A Ref stands for a bucket's name, a managed policy's ARN, or a parameter's value.
type Ref struct {
	Ref string `json:"Ref"`
}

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

func document(statements ...Statement) *Document {
	return &Document{Version: "2012-10-17", Statement: statements}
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
