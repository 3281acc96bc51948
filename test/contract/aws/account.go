package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/crossplane-contrib/nodepool/internal/cli/setup"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
	"github.com/crossplane-contrib/nodepool/test/contract"
)

// An account is where a trial runs. The user's own credentials make its stack and clean up.
// The checks have only the stack's role.
type account struct {
	trial contract.Trial
	// callerARN and callerID are the user's.
	callerARN, callerID string

	stack          stack
	user, provider *aws.Client
}

func stackName(t contract.Trial) string { return contract.Namespace + "-" + t.ID }

// iamARN returns the ARN of something in the account of the trial's class.
func iamARN(t contract.Trial, resource string) string {
	account, _, _ := strings.Cut(t.Class.Spec.NodeRoleARN, ":role/")
	return account + ":" + resource
}

func roleARN(t contract.Trial, purpose string) string {
	return iamARN(t, "role/"+stackName(t)+"-"+purpose)
}

// signIn only reads.
func signIn(ctx context.Context, t contract.Trial, http awssdk.HTTPClient) (*account, error) {
	p := t.Identity()
	sdk, err := config.LoadDefaultConfig(ctx, config.WithRegion(p.Region), config.WithHTTPClient(http))
	if err != nil {
		return nil, fmt.Errorf("cannot configure AWS: %w", err)
	}
	caller, err := sts.NewFromConfig(sdk).GetCallerIdentity(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("cannot sign in to AWS; set AWS_PROFILE, as for the AWS CLI: %w", aws.Stable(err))
	}
	if got := awssdk.ToString(caller.Account); got != p.Account {
		return nil, fmt.Errorf("your credentials are for account %s, but the class's spec.nodeRoleArn is in account %s: set AWS_PROFILE", got, p.Account)
	}

	factory := aws.NewFactory()
	if http != nil {
		factory = aws.NewFactory(aws.WithHTTPClient(http))
	}
	a := &account{trial: t, callerARN: awssdk.ToString(caller.Arn), callerID: awssdk.ToString(caller.UserId), stack: stack{cloudformation.NewFromConfig(sdk), stackName(t)}}
	if a.user, err = factory.Client(ctx, aws.Config{Region: p.Region, Account: p.Account}); err != nil {
		return nil, err
	}
	a.provider, err = factory.Client(ctx, aws.Config{Region: p.Region, Account: p.Account, AssumeRoles: []aws.Role{{ARN: roleARN(t, "provider")}}})
	return a, err
}

// template is what nodepool setup --create-roles prints, with its policies untouched. But the
// provider's role trusts the user instead of a pod, and nothing outlives the stack.
func (a *account) template() (*setup.Template, error) {
	t, _, err := setup.New(a.trial.Class, setup.Options{CreateRoles: true, ProviderRole: path.Base(roleARN(a.trial, "provider")), ExistingAccessEntry: true})
	if err != nil {
		return nil, err
	}
	delete(t.Resources, setup.PodIdentityID)
	for id, resource := range t.Resources {
		resource.DeletionPolicy, resource.UpdateReplacePolicy = "", ""
		t.Resources[id] = resource
	}
	// The ID of someone in a role ends in a session's name, which may change.
	user := a.callerID
	if role, _, assumed := strings.Cut(user, ":"); assumed {
		user = role + ":*"
	}
	t.Resources[setup.ProviderRoleID].Properties.Trust.Statement = []setup.TrustStatement{{
		Effect: "Allow", Principal: setup.Principal{AWS: iamARN(a.trial, "root")}, Action: []string{"sts:AssumeRole", "sts:SetSourceIdentity", "sts:TagSession"},
		Condition: setup.Condition{"StringLike": {"aws:userid": user}},
	}}
	return t, nil
}

// check prints each result, and fails unless all that can be checked was confirmed.
func (a *account) check(ctx context.Context, out io.Writer) error {
	counts := map[contract.Verdict]int{}
	for result := range a.trial.Run(ctx, a.provider) {
		counts[result.Verdict]++
		printResult(out, result)
	}
	fmt.Fprintf(out, "\n%d confirmed, %d not confirmed, %d not checked.\n", counts[contract.Confirmed], counts[contract.NotConfirmed], counts[contract.NotChecked])
	switch {
	case ctx.Err() != nil:
		return errors.New("the run was interrupted")
	case counts[contract.NotConfirmed] > 0:
		return errors.New("an assumption was not confirmed")
	}
	return nil
}

// clean keeps the stack while a node group is left, since EKS needs the node role to delete that.
func (a *account) clean(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, "Cleaning up.")
	err := a.trial.Clean(ctx, a.user)
	if err == nil {
		err = a.stack.remove(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w\nSomething is left, and may cost money: run this again with --clean %s", aws.Stable(err), a.trial.ID)
	}
	fmt.Fprintf(out, "Nothing of run %s is left.\n", a.trial.ID)
	return nil
}
