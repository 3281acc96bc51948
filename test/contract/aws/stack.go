package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
)

const (
	stackPoll     = 5 * time.Second
	stackPatience = 20 * time.Minute
)

// A stack is one of CloudFormation's.
type stack struct {
	api  *cloudformation.Client
	name string
}

// create leaves a stack that fails as it is, so that it can say why.
func (s stack) create(ctx context.Context, t *setup.Template) error {
	body, err := json.Marshal(t)
	if err != nil {
		return err
	}
	_, err = s.api.CreateStack(ctx, &cloudformation.CreateStackInput{
		StackName: &s.name, TemplateBody: new(string(body)), OnFailure: types.OnFailureDoNothing,
		Capabilities: []types.Capability{types.CapabilityCapabilityNamedIam},
	})
	if err == nil {
		err = cloudformation.NewStackCreateCompleteWaiter(s.api, func(o *cloudformation.StackCreateCompleteWaiterOptions) {
			o.MinDelay, o.MaxDelay = stackPoll, stackPoll
		}).Wait(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name}, stackPatience)
	}
	return s.explain(ctx, "create", err)
}

// remove succeeds if there is no such stack.
func (s stack) remove(ctx context.Context) error {
	_, err := s.api.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &s.name})
	if err == nil {
		err = cloudformation.NewStackDeleteCompleteWaiter(s.api, func(o *cloudformation.StackDeleteCompleteWaiterOptions) {
			o.MinDelay, o.MaxDelay = stackPoll, stackPoll
		}).Wait(ctx, &cloudformation.DescribeStacksInput{StackName: &s.name}, stackPatience)
	}
	return s.explain(ctx, "delete", err)
}

// explain adds to an error what the stack's latest events say of it.
func (s stack) explain(ctx context.Context, verb string, err error) error {
	if err == nil {
		return nil
	}
	var reasons strings.Builder
	if events, err := s.api.DescribeStackEvents(ctx, &cloudformation.DescribeStackEventsInput{StackName: &s.name}); err == nil {
		for _, e := range events.StackEvents {
			if strings.HasSuffix(string(e.ResourceStatus), "_FAILED") {
				fmt.Fprintf(&reasons, "\n  %s: %s", awssdk.ToString(e.LogicalResourceId), awssdk.ToString(e.ResourceStatusReason))
			}
		}
	}
	return fmt.Errorf("cannot %s the stack %s: %w%s", verb, s.name, err, reasons.String())
}
