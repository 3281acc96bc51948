// Package compose says what should exist for a pool, all at once, and what the
// pool's status is. It is pure. When things happen is the provider's to say.
package compose

import (
	"fmt"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
	"github.com/crossplane-contrib/nodepool/internal/prose"
	"github.com/crossplane-contrib/nodepool/internal/userdata"
)

// A Request is a pool with all that it depends on.
type Request struct {
	Pool *api.NodePool
	// Class is nil if it does not exist.
	Class    *api.NodePoolClass
	Content  pool.Content
	Observed Resources
	// Offline says that no provider will report what AWS has, so the pool is new.
	Offline bool
	// Recovered is true if Observed has resources that Crossplane has lost track of.
	Recovered bool
	// OwnerGone is true if the pool's own owner does not exist, so that it is about to be collected.
	OwnerGone bool
	// NameInUse is true if a template of the pool's name exists that Crossplane did not report.
	NameInUse bool
	// Unread are the fields that could not be decoded, and were left out.
	Unread pool.Faults
	// Lint finds the warnings that take parsing. The default is userdata.Lint.
	Lint func(*pool.Boot) []string
}

// classUnread reports whether the class has been edited since the provider read its facts.
func (req Request) classUnread() bool {
	return req.Class != nil && req.Class.Status.ObservedGeneration > 0 && req.Class.Status.ObservedGeneration < req.Class.Generation
}

// A Result is complete: whatever its Resources leave out is deleted.
type Result struct {
	Resources Resources
	// Status has the conditions Valid, Progressing and Degraded.
	Status api.NodePoolStatus
	// Ready is true while nodes serve.
	Ready    bool
	Warnings []string
}

// A Renderer makes user data. The product's is userdata.Render.
type Renderer func(*pool.Boot) (userdata.UserData, error)

// Compose returns what should exist. It fails only for an invalid pool of which nothing exists
// yet, or one that is about to be collected. The error is a pool.Faults, and only the conditions count.
func Compose(req Request, render Renderer) (Result, error) {
	// Crossplane can apply a claim's pool once more after both were deleted. If that one took
	// the first one's resources, they would lose their term, and leave the nodes behind.
	if req.OwnerGone && req.NameInUse && req.Observed.Template == nil {
		return refuse(req, pool.Faults{pool.Invalid("metadata.ownerReferences", "the XNodePool that owns this pool has been deleted, so the pool is about to be too")})
	}
	result, err := compose(req, render)
	if err != nil {
		faults := pool.Trace(err, &req.Pool.Spec, req.Class)
		if len(req.Observed.managed()) == 0 {
			return refuse(req, faults)
		}
		result = holdInvalid(req, faults)
	}
	vouch(result.Resources.Template, req)
	return result, nil
}

func refuse(req Request, faults pool.Faults) (Result, error) {
	return Result{Status: api.NodePoolStatus{Conditions: invalidConditions(req.Observed, faults)}}, faults
}

func compose(req Request, render Renderer) (Result, error) {
	if len(req.Unread) > 0 {
		return Result{}, req.Unread
	}
	if class := req.Class; class != nil && class.DeletionTimestamp != nil && req.Observed.Template == nil {
		return Result{}, pool.Fault{
			Field: "spec.className", Reason: api.ReasonClassNotReady,
			Message: fmt.Sprintf("NodePoolClass %q is being deleted and takes no new pool: use another, or see its Degraded condition for how to keep it", class.Name),
		}
	}
	// Acting on half of a class edit could roll nodes twice.
	if req.classUnread() && req.Observed.Template != nil {
		return hold(req, "waiting for the provider to read the edited class"), nil
	}

	p, err := pool.Resolve(pool.Inputs{Pool: req.Pool, Class: req.Class, Content: req.Content, Running: req.Observed.running()})
	if err != nil {
		return Result{}, err
	}
	warnings, err := userdata.Check(&p.Boot)
	if err != nil {
		return Result{}, err
	}
	// Crossplane deletes only what it knows of, so all must be asked for once.
	if req.Recovered {
		return hold(req, "taking back the resources that Crossplane had lost track of"), nil
	}
	c := &composer{pool: p, observed: req.Observed, render: render, warnings: append(p.Warnings, warnings...)}
	p.Target.Gate.Held = !req.Offline && c.groupInDoubt()
	revision, err := c.desiredRevision()
	if err != nil {
		return Result{}, err
	}

	// The pool may already run, from a control plane that is gone. Which AMI it
	// keeps is then AWS's to say, before any revision is asked for.
	if t := req.Observed.Template; p.KeepsImage && !req.Offline && (t == nil || (t.Spec.ForProvider.Desired == nil && t.Status.ObservedGeneration == 0)) {
		result := hold(req, "looking for a launch template that the pool already has")
		result.Resources.Template = c.template(nil)
		return result, nil
	}

	template := c.template(&revision.Revision)
	if faults := req.Observed.unfit(template); len(faults) > 0 {
		return Result{}, faults
	}
	if req.Lint == nil {
		req.Lint = userdata.Lint
	}
	c.warnings = append(c.warnings, req.Lint(&p.Boot)...)

	change := c.pendingChange()
	desired := Resources{Template: template, Groups: c.groups(change != nil && change.fromClass, req.Class)}
	desired.Objects, desired.Secrets = c.payloads(revision)
	release(desired, req.Observed)
	status := c.status(change, revision)
	status.Conditions[0].Message = prose.Messages(c.warnings)
	return Result{Resources: desired, Status: status, Ready: req.Observed.serving(), Warnings: c.warnings}, nil
}

// A composer holds what every step of one composition needs.
type composer struct {
	pool     *pool.Resolved
	observed Resources
	render   Renderer
	warnings []string
}
