package aws

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/middleware"
)

var errFenced = errors.New("not sent")

// WithFence asks check before each attempt of a call that writes. An error ends the
// call, which has then had no answer from AWS, though an earlier attempt may have arrived.
func WithFence(check func() error) Option {
	return func(f *Factory) { f.fence = check }
}

// addFence makes the check the last step before the request is sent, since the rate
// limit and fetching credentials can both take longer than a lease.
func (f *Factory) addFence(stack *middleware.Stack) error {
	type (
		input  = middleware.DeserializeInput
		output = middleware.DeserializeOutput
	)
	if f.fence == nil {
		return nil
	}
	return stack.Deserialize.Add(middleware.DeserializeMiddlewareFunc("NodePoolFence",
		func(ctx context.Context, in input, next middleware.DeserializeHandler) (output, middleware.Metadata, error) {
			if middleware.GetServiceID(ctx) == sts.ServiceID || isRead(middleware.GetOperationName(ctx)) {
				return next.HandleDeserialize(ctx, in)
			}
			if err := f.fence(); err != nil {
				return output{}, middleware.Metadata{}, fmt.Errorf("%w: %w", errFenced, err)
			}
			return next.HandleDeserialize(ctx, in)
		}), middleware.After)
}
