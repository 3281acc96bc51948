package awssim

import (
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

// maxConsole is how much of the end of a console EC2 keeps.
const maxConsole = 64 << 10

// terminateInstance drains nothing. Without a decrement the group launches another instance.
func (r *request) terminateInstance(in *autoscaling.TerminateInstanceInAutoScalingGroupInput) (*autoscaling.TerminateInstanceInAutoScalingGroupOutput, error) {
	if in.ShouldDecrementDesiredCapacity == nil {
		return nil, badRequest(validationError, "ShouldDecrementDesiredCapacity must be given.")
	}
	i := r.instance(value(in.InstanceId))
	if i == nil || !i.stopping.IsZero() {
		return nil, badRequest(validationError, "Instance Id not found - No managed instance found for instance ID: %s", value(in.InstanceId))
	}
	g, size := i.group, i.group.size
	r.need(r.Operation, r.scalingGroupARN(g.asg))
	r.ResourceTags = g.asg.tags
	if *in.ShouldDecrementDesiredCapacity {
		size.Desired--
	}
	if size.Desired < size.Min {
		return nil, badRequest(validationError, "Currently, desiredSize equals minSize (%d). Terminating instance without replacement will violate "+
			"group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's min size.", size.Min)
	}
	r.touch(g.foreign, "Auto Scaling group "+g.asg.name)
	r.terminate(g.asg, i, r.cause(ByTermination))
	r.resize(g, size, ByEKS)
	return &autoscaling.TerminateInstanceInAutoScalingGroupOutput{Activity: &asgtypes.Activity{
		ActivityId: new(r.newUUID()), AutoScalingGroupName: &g.asg.name, StartTime: new(r.now), StatusCode: asgtypes.ScalingActivityStatusCodeInProgress,
		Description: new("Terminating EC2 instance: " + i.id), Cause: new("An instance was taken out of service in response to a user request."),
	}}, nil
}

// SetConsole says what each instance has written to its console. text must not call the Sim.
func (s *Sim) SetConsole(text func(Machine) string) {
	s.enter()
	defer s.leave()
	s.consoleText = text
}

// getConsoleOutput has nothing for an instance that has not booted, and answers for as long as EC2 lists one.
func (r *request) getConsoleOutput(in *ec2.GetConsoleOutputInput) (*ec2.GetConsoleOutputOutput, error) {
	id := value(in.InstanceId)
	r.need(r.Operation, r.arn(EC2, "instance/"+id))
	i := r.instance(id)
	if i == nil || i.stateAt(r.asOf) == "" {
		return nil, badRequest("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
	}
	r.ResourceTags = i.tags
	out := &ec2.GetConsoleOutputOutput{InstanceId: &id, Timestamp: new(r.asOf)}
	booted := !r.asOf.Before(i.booted) && (i.stopping.IsZero() || !i.stopping.Before(i.booted))
	if booted && r.consoleText != nil {
		text := r.consoleText(r.machine(i))
		out.Output = optional(base64.StdEncoding.EncodeToString([]byte(text[max(0, len(text)-maxConsole):])))
	}
	return out, nil
}
