package aws

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Code returns AWS's code for err, or "" if AWS gave none.
func Code(err error) string {
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return api.ErrorCode()
	}
	return ""
}

// Message returns AWS's message for err, or its cause if AWS did not answer,
// without what differs from one try to the next.
func Message(err error) string {
	if err == nil {
		return ""
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		return volatile.ReplaceAllString(api.ErrorMessage(), "")
	}
	if dns, ok := errors.AsType[*net.DNSError](err); ok {
		return "cannot resolve " + dns.Name
	}
	if isTimeout(err) {
		return "timed out"
	}
	for next := errors.Unwrap(err); next != nil; next = errors.Unwrap(err) {
		err = next
	}
	return volatile.ReplaceAllString(err.Error(), "")
}

// volatile matches what AWS and the network put in a message that is new each time.
var volatile = regexp.MustCompile(`(?i)[;,]? ?(extended )?request ?id: [^\s;,)]*` +
	`| ?Encoded authorization failure message: \S*` +
	`|(\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]):\d+(->)?`)

// IsNotFound reports whether AWS said that the thing asked for is absent.
// A refusal never counts, and neither does a failure to get credentials.
func IsNotFound(err error) bool {
	if fromCredentials(err) || IsAccessDenied(err) {
		return false
	}
	switch code := Code(err); code {
	case "NoSuchKey", "NoSuchVersion", "NoSuchBucket", "NoSuchLifecycleConfiguration":
		return true
	default:
		return strings.HasSuffix(code, "NotFound") || strings.HasSuffix(code, "NotFoundException")
	}
}

// IsAlreadyExists reports whether a creation failed because the name is taken.
func IsAlreadyExists(err error) bool {
	if op, ok := errors.AsType[*smithy.OperationError](err); ok && op.OperationName == "CreateNodegroup" {
		return IsInUse(err)
	}
	code := Code(err)
	return code == "PreconditionFailed" || strings.Contains(code, "AlreadyExists")
}

// IsInUse reports whether EKS refused because the group is busy.
func IsInUse(err error) bool {
	return Code(err) == "ResourceInUseException"
}

// IsAccessDenied reports whether AWS refused the caller's identity or its rights.
func IsAccessDenied(err error) bool {
	switch Code(err) {
	case "AccessDenied", "AccessDeniedException", "UnauthorizedOperation", "AuthFailure":
		return true
	}
	return statusOf(err) == http.StatusForbidden && !IsThrottled(err)
}

// IsThrottled reports whether a rate limit, AWS's or ours, stopped the call.
func IsThrottled(err error) bool {
	code := Code(err)
	if _, ok := retry.DefaultThrottleErrorCodes[code]; ok {
		return true
	}
	// EKS passes on the throttling of the services that it calls as a bad request.
	if code == "InvalidRequestException" || code == "InvalidParameterException" {
		message := strings.ToLower(Message(err))
		return strings.Contains(message, "request limit exceeded") || strings.Contains(message, "rate exceeded")
	}
	return statusOf(err) == http.StatusTooManyRequests || errors.Is(err, errRateLimited)
}

// IsTransient reports whether the same call may well succeed a little later.
// A write that failed this way may have taken effect.
func IsTransient(err error) bool {
	switch Code(err) {
	case "ConditionalRequestConflict", "OperationAborted", "RequestTimeout", "RequestTimeoutException":
		return true
	}
	return IsThrottled(err) || statusOf(err) >= http.StatusInternalServerError || isTimeout(err) || isNetwork(err)
}

func isTimeout(err error) bool {
	timeout, ok := errors.AsType[net.Error](err)
	return ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded)
}

func isNetwork(err error) bool {
	_, unsent := errors.AsType[*smithyhttp.RequestSendError](err)
	_, broken := errors.AsType[*net.OpError](err)
	return unsent || broken || errors.Is(err, io.ErrUnexpectedEOF)
}

func statusOf(err error) int {
	var response interface{ HTTPStatusCode() int }
	if errors.As(err, &response) {
		return response.HTTPStatusCode()
	}
	return 0
}

// fromCredentials reports whether err is that of a call inside the call, which
// fetched credentials. Pod Identity says ResourceNotFoundException as EKS does.
func fromCredentials(err error) bool {
	op, ok := errors.AsType[*smithy.OperationError](err)
	if ok {
		_, ok = errors.AsType[*smithy.OperationError](op.Err)
	}
	return ok
}

// Stable returns err with a text that is the same each time the same thing
// goes wrong, as a condition needs. Context around the SDK's error is kept, and
// the result unwraps to err.
func Stable(err error) error {
	op, ok := errors.AsType[*smithy.OperationError](err)
	if !ok {
		return err
	}
	return &stableError{text: strings.Replace(err.Error(), op.Error(), describe(op), 1), err: err}
}

func describe(op *smithy.OperationError) string {
	parts := []string{op.ServiceID + " " + op.OperationName}
	if inner, ok := errors.AsType[*smithy.OperationError](op.Err); ok {
		return parts[0] + ": cannot get credentials: " + describe(inner)
	}
	code := Code(op)
	if code != "" {
		parts = append(parts, code)
	}
	if message := Message(op); message != "" && message != code {
		parts = append(parts, message)
	}
	return strings.Join(parts, ": ")
}

type stableError struct {
	text string
	err  error
}

func (e *stableError) Error() string { return e.text }
func (e *stableError) Unwrap() error { return e.err }
