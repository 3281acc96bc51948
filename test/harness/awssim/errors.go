package awssim

import (
	"errors"
	"fmt"
	"net/http"
)

// An Error is a refusal as AWS sends it.
type Error struct {
	Status  int
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// ErrDisconnect drops the connection without an answer, when a Hook returns it.
var ErrDisconnect = errors.New("connection dropped")

func refuse(status int, code, format string, args ...any) error {
	return &Error{Status: status, Code: code, Message: fmt.Sprintf(format, args...)}
}

func badRequest(code, format string, args ...any) error {
	return refuse(http.StatusBadRequest, code, format, args...)
}

// notSimulated refuses what AWS would accept, so that no test passes on a feature that did nothing.
func notSimulated(what string) error {
	return badRequest("NotSimulated", "The simulator does not implement %s.", what)
}

// firstError returns the first of errs that is not nil.
func firstError(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// Throttled returns the error with which a service throttles.
func Throttled(service string) *Error {
	switch service {
	case EC2:
		return &Error{http.StatusServiceUnavailable, "RequestLimitExceeded", "Request limit exceeded."}
	case S3:
		return &Error{http.StatusServiceUnavailable, "SlowDown", "Please reduce your request rate."}
	case EKS:
		return &Error{http.StatusTooManyRequests, "TooManyRequestsException", "Too Many Requests"}
	case SSM:
		return &Error{http.StatusBadRequest, "ThrottlingException", "Rate exceeded"}
	default:
		return &Error{http.StatusBadRequest, "Throttling", "Rate exceeded"}
	}
}

// ThrottledAsBadRequest returns the error with which EKS passes on EC2's throttling.
func ThrottledAsBadRequest() *Error {
	return &Error{http.StatusBadRequest, "InvalidRequestException", "Request limit exceeded."}
}

// Denied returns the error with which a service refuses a caller that lacks a permission.
func Denied(service string) *Error {
	code, status := "AccessDenied", http.StatusForbidden
	switch service {
	case EC2:
		code = "UnauthorizedOperation"
	case EKS:
		code = "AccessDeniedException"
	case SSM:
		code, status = "AccessDeniedException", http.StatusBadRequest
	}
	return &Error{status, code, "You are not authorized to perform this operation."}
}

// Internal returns the error of a service that is at fault itself.
func Internal(service string) *Error {
	code := "InternalError"
	if service == EKS {
		code = "ServerException"
	}
	return &Error{http.StatusInternalServerError, code, "An internal error has occurred."}
}
