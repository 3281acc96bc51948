// Package runner is the function's gRPC edge: it decodes a request, calls
// package compose, and encodes the result.
package runner

import (
	"context"
	"fmt"
	"time"

	"github.com/crossplane/function-sdk-go/logging"
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"
	"google.golang.org/protobuf/types/known/durationpb"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/compose"
)

// Watches wake a pool, and breakerTTL covers the time in which Crossplane drops their
// events, so these are only a safety net. Each expiry has Crossplane apply all of a
// pool's resources again, which is all that a settled pool costs the API server.
const (
	settledTTL  = 15 * time.Minute
	changingTTL = 3 * time.Minute
)

// A Runner runs the function.
type Runner struct {
	fnv1.UnimplementedFunctionRunnerServiceServer

	log    logging.Logger
	render compose.Renderer
}

// New returns a Runner that makes user data with render.
func New(log logging.Logger, render compose.Renderer) *Runner {
	return &Runner{log: log, render: render}
}

// RunFunction composes a NodePool, or the composite of a claim. Whatever goes
// wrong is a fatal result, with which Crossplane changes nothing.
func (r *Runner) RunFunction(_ context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	rsp := response.To(req, changingTTL)
	xr := req.GetObserved().GetComposite().GetResource()
	r.log.Debug("Composing", "kind", text(xr, "kind"), "namespace", text(xr, "metadata", "namespace"), "name", text(xr, "metadata", "name"))
	if err := r.run(req, rsp); err != nil {
		response.Fatal(rsp, err)
	}
	refuseIfStale(req, rsp)
	if ttl, open := breakerTTL(req); open && ttl < rsp.GetMeta().GetTtl().AsDuration() {
		rsp.Meta.Ttl = durationpb.New(ttl)
	}
	return rsp, nil
}

func (r *Runner) run(req *fnv1.RunFunctionRequest, rsp *fnv1.RunFunctionResponse) (err error) {
	// One team's input must not take the function away from all others.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error, please report it: %v", cause)
		}
	}()
	switch kind := text(req.GetObserved().GetComposite().GetResource(), "kind"); kind {
	case api.NodePoolKind:
		return r.runPool(req, rsp)
	case api.XNodePoolKind:
		return runClaim(req, rsp)
	default:
		return fmt.Errorf("cannot compose a %q: use this function for a %s or a %s", kind, api.NodePoolKind, api.NodePoolClaimKind)
	}
}
