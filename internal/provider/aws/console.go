package aws

import (
	"context"
	"encoding/base64"
	"fmt"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// ConsoleOutput returns the end of an instance's console, which is empty until EC2
// has any. It can hold Secrets: give it to package marker, and to nothing else.
func (c *Client) ConsoleOutput(ctx context.Context, instance string) (string, error) {
	out, err := c.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &instance, Latest: new(true)})
	// Only a Nitro instance has a live console. Any other has what was posted after its boot.
	if Code(err) == "UnsupportedOperation" {
		out, err = c.ec2.GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &instance})
	}
	if err != nil {
		return "", err
	}
	text, err := base64.StdEncoding.DecodeString(awssdk.ToString(out.Output))
	if err != nil {
		return "", fmt.Errorf("cannot decode the console of %s: %w", instance, err)
	}
	return string(text), nil
}
