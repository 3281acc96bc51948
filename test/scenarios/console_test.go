package scenarios

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/rollout"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
	"github.com/crossplane-contrib/nodepool/test/harness/workloadsim"
)

type consoleRead = ec2.GetConsoleOutputInput

const (
	notJoined = "NodeCreationFailure"
	// onConsole stands for a Secret's value that a script has printed.
	onConsole = "hunter2"

	failedMount = "[    9.1] cloud-init[801]: + TOKEN=" + onConsole + "\r\n" +
		"nodepool: step script/10-mount ended with status 3.\r\n" +
		"nodepool: step " + onConsole + " ended with status 1.\r\n" +
		"nodepool: step script/a ended with status 1. " + onConsole + "\r\n"
	mountExplained = `the step "script 10-mount" failed with exit status 3.`
)

func (s *scene) consolesShow(text string) {
	s.AWS.SetConsole(func(awssim.Machine) string { return text })
}

// unjoined returns a new pool of five nodes, none of which has joined.
func (s *scene) unjoined() *subject {
	s.t.Helper()
	s.fail(awssim.Creation, notJoined)
	p := s.create("web", "size: {initial: 5}")
	p.await(api.ReasonCreationFailed)
	return p
}

func (p *subject) wantBootFailure(reason xpv2.ConditionReason, clause string) {
	p.s.t.Helper()
	failure := p.status().Failure
	sentence := "On " + failure.ResourceIDs[0] + ", " + clause
	p.wantReason(reason, sentence)
	p.s.wantText("status.failure.message", failure.Message, sentence)
}

func TestAPoolSaysWhichStepKeptItsNodesOut(t *testing.T) {
	play(t, func(s *scene) {
		s.consolesShow(failedMount)
		p := s.unjoined()
		s.rest()
		p.wantBootFailure(api.ReasonCreationFailed, mountExplained)

		s.RestartProvider(time.Second)
		s.polls(3)
		p.wantBootFailure(api.ReasonCreationFailed, mountExplained)
		s.want("reads of a console", 1, count[consoleRead](s))

		stored, err := json.Marshal([]any{s.Pool(namespace, p.name), s.Composed(namespace, p.name), s.class()})
		s.must(err)
		if said := fmt.Sprint(s.Logs, s.Events, string(stored)); strings.Contains(said, onConsole) {
			s.t.Errorf("the console's text is in a log, an event or a resource:\n%s", said)
		}
	})
}

func TestAFailedRollsStepGoesWithItsFailure(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(threeNodes)
		// This is all that a revision of the first release writes.
		s.consolesShow("nodepool: /var/lib/nodepool/prejoin.d/001-mount failed\n")
		fix := s.fail(awssim.VersionUpdate, notJoined)
		p.edit(file(1))
		p.await(api.ReasonRolloutFailed)
		s.rest()
		p.wantBootFailure(api.ReasonRolloutFailed, `the step "script mount" failed.`)

		s.consolesShow(failedMount)
		p.edit(file(2))
		s.rest()
		s.rest()
		p.wantBootFailure(api.ReasonRolloutFailed, mountExplained)

		fix()
		p.apply(file(3))
	})
}

func TestAConsoleThatLagsIsReadAgain(t *testing.T) {
	play(t, func(s *scene) {
		s.Run(time.Hour) // A provider that has just started tries anyway.
		p := s.unjoined()
		s.Run(5 * time.Minute)
		s.consolesShow(failedMount)
		s.Run(4 * time.Minute)
		p.wantBootFailure(api.ReasonCreationFailed, mountExplained)
	}, hourly)
}

func TestAConsoleThatTellsNothingIsNotReadForEver(t *testing.T) {
	playEach(t, map[string]error{
		"NoMarker":     nil,
		"AccessDenied": &awssim.Error{Status: http.StatusForbidden, Code: "UnauthorizedOperation", Message: "You are not authorized to perform this operation."},
	}, func(s *scene, refusal error) {
		s.consolesShow("TOKEN=" + onConsole + "\n")
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if _, ok := call.Input.(*consoleRead); ok {
				return refusal
			}
			return nil
		}})
		p := s.unjoined()
		s.Run(20 * time.Minute)
		asked := map[string]bool{}
		for _, call := range calls[consoleRead](s) {
			asked[*call.Input.(*consoleRead).InstanceId] = true
		}
		if reads := count[consoleRead](s); reads == 0 || reads > 18 || len(asked) > 3 {
			s.t.Errorf("%d reads, of %d consoles", reads, len(asked))
		}

		s.forget()
		s.Run(3 * time.Hour)
		s.want("later reads", 0, count[consoleRead](s))
		p.wantReason(api.ReasonCreationFailed, notJoined)
		if said := fmt.Sprint(p, p.status().Failure); strings.Contains(said, "the step") || strings.Contains(said, "authorized") {
			s.t.Errorf("the pool says more than EKS did: %s", said)
		}
	})
}

func TestNoConsoleIsReadWhenPodsAreAtFault(t *testing.T) {
	play(t, func(s *scene) {
		s.failedRoll(file(1))
		s.want("reads of a console", 0, count[consoleRead](s))
	})
}

func TestAnInstanceWithoutALiveConsoleIsAskedForItsPostedOne(t *testing.T) {
	play(t, func(s *scene) {
		s.consolesShow(failedMount)
		s.AWS.AddHook(awssim.Hook{Before: func(_ context.Context, call awssim.Call) error {
			if in, ok := call.Input.(*consoleRead); ok && in.Latest != nil {
				return &awssim.Error{Status: http.StatusBadRequest, Code: "UnsupportedOperation", Message: "The instance type does not support the latest console output."}
			}
			return nil
		}})
		p := s.unjoined()
		s.rest()
		p.wantBootFailure(api.ReasonCreationFailed, mountExplained)
	})
}

func TestAHealthGateAlsoSaysWhichStepFailed(t *testing.T) {
	play(t, func(s *scene) {
		nodes := s.AttachCluster()
		s.editClass("clusterAccess: {source: EKS}")
		p := s.running(threeNodes, "rollout: {strategy: BlueGreen, deadline: 10m, onFailure: Rollback}")
		s.consolesShow(failedMount)
		nodes.Spoil(workloadsim.DaemonUnready, func(awssim.Machine) bool { return true })
		p.edit(file(1))
		s.await("the failure", func() bool { return p.status().Failure != nil })
		s.polls(4) // The sentence outlasts the instance that it names.
		s.want("code", rollout.CodeUnhealthy, p.status().Failure.Code)
		p.wantBootFailure(p.condition(api.TypeDegraded).Reason, mountExplained)
	})
}
