package aws

import (
	"errors"
	"fmt"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
)

const (
	// sessionName shows in CloudTrail and in the text of refusals. The SDK's
	// own is a timestamp, which would change a condition at every renewal.
	sessionName = "provider-nodepool"
	// sessionTime is the longest that AWS grants to a chained role.
	sessionTime = time.Hour
	renewBefore = 5 * time.Minute
)

// A Role is an IAM role to assume.
type Role struct {
	ARN        string
	ExternalID string
}

func nameSession(o *stscreds.WebIdentityRoleOptions) {
	if o.RoleSessionName == "" {
		o.RoleSessionName = sessionName
	}
}

// staticCredentials returns the credentials in file, or nil if there is no file.
func staticCredentials(file []byte) (awssdk.CredentialsProvider, error) {
	if file == nil {
		return nil, nil //nolint:nilnil // To the SDK, nil means the default chain.
	}
	value, err := parseCredentials(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the AWS credentials: %w", err)
	}
	return credentials.StaticCredentialsProvider{Value: value}, nil
}

// parseCredentials reads the keys of the default profile. The SDK's parser
// takes only paths, and would run a credential_process that the file names.
// No error quotes the file.
func parseCredentials(file []byte) (awssdk.Credentials, error) {
	var (
		value            awssdk.Credentials
		inDefault, found bool
	)
	for i, line := range strings.Split(strings.TrimPrefix(string(file), "\ufeff"), "\n") {
		line = withoutComment(line)
		if section, ok := strings.CutPrefix(line, "["); ok {
			inDefault = strings.TrimSpace(strings.TrimSuffix(section, "]")) == "default"
			found = found || inDefault
			continue
		}
		if !inDefault || line == "" {
			continue
		}
		name, text, ok := strings.Cut(line, "=")
		if !ok {
			return awssdk.Credentials{}, fmt.Errorf("line %d is not of the form name = value", i+1)
		}
		text = strings.Trim(strings.TrimSpace(text), `"'`)
		switch name = strings.ToLower(strings.TrimSpace(name)); name {
		case "aws_access_key_id":
			value.AccessKeyID = text
		case "aws_secret_access_key":
			value.SecretAccessKey = text
		case "aws_session_token":
			value.SessionToken = text
		case "role_arn", "credential_process":
			// Passing over it would act as another identity than was meant.
			return awssdk.Credentials{}, fmt.Errorf("%s is not supported: give keys here, and roles in the provider config", name)
		}
	}
	if !found {
		return awssdk.Credentials{}, errors.New("there is no [default] profile: use the format of ~/.aws/credentials")
	}
	if !value.HasKeys() {
		return awssdk.Credentials{}, errors.New("the [default] profile needs aws_access_key_id and aws_secret_access_key")
	}
	return value, nil
}

func withoutComment(line string) string {
	if i := strings.IndexAny(line, "#;"); i == 0 || i > 0 && (line[i-1] == ' ' || line[i-1] == '\t') {
		line = line[:i]
	}
	return strings.TrimSpace(line)
}

// assumeRoles returns the credentials at the end of a chain of roles.
func assumeRoles(sdk awssdk.Config, roles []Role) awssdk.CredentialsProvider {
	for _, role := range roles {
		assume := stscreds.NewAssumeRoleProvider(sts.NewFromConfig(sdk), role.ARN, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = sessionName
			o.Duration = sessionTime
			if role.ExternalID != "" {
				o.ExternalID = &role.ExternalID
			}
		})
		sdk.Credentials = awssdk.NewCredentialsCache(assume, func(o *awssdk.CredentialsCacheOptions) {
			o.ExpiryWindow = renewBefore
		})
	}
	return sdk.Credentials
}
