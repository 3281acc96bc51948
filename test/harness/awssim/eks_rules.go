package awssim

import (
	"regexp"
	"slices"
	"strings"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

var (
	groupName = regexp.MustCompile(`^[0-9A-Za-z][A-Za-z0-9_-]{0,62}$`)
	labelKey  = regexp.MustCompile(`^([a-z0-9]([a-z0-9.-]*[a-z0-9])?/)?[A-Za-z0-9]([\w.-]*[A-Za-z0-9])?$`)
	labelText = regexp.MustCompile(`^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$`)
	graviton  = regexp.MustCompile(`^(a1\.|[a-z]+\d+g|[a-z0-9]+-gb)`)
)

func invalid(format string, args ...any) error {
	return badRequest(invalidParameter, format, args...)
}

// known reports whether v is unset or one of its enumeration's values.
func known[E interface {
	~string
	Values() []E
}](v E) bool {
	return v == "" || slices.Contains(v.Values(), v)
}

// checkCreation checks what does not depend on the template's content.
func (s *Sim) checkCreation(c *cluster, in *eks.CreateNodegroupInput) error {
	role := roleARN.FindStringSubmatch(value(in.NodeRole))
	switch {
	case !groupName.MatchString(value(in.NodegroupName)):
		return invalid("A node group's name has at most 63 letters, digits, hyphens and underscores, and starts with a letter or digit.")
	case role == nil || role[1] != s.opts.Account:
		return invalid("The node role must be the ARN of a role in account %s.", s.opts.Account)
	case in.LaunchTemplate != nil && (in.DiskSize != nil || in.RemoteAccess != nil):
		return invalid("Disk size and remote access must be specified within the launch template.")
	case len(in.InstanceTypes) > 20:
		return invalid("At most 20 instance types can be given.")
	case !known(in.AmiType) || !known(in.CapacityType):
		return invalid("The AMI type or the capacity type is not valid.")
	case len(in.Subnets) == 0:
		return invalid("Subnets are required.")
	case in.WarmPoolConfig != nil:
		return notSimulated("warm pools")
	}
	for _, id := range in.Subnets {
		if s.subnets[id].VPC != c.VPC {
			return invalid("The subnet ID '%s' does not exist in the cluster's VPC.", id)
		}
	}
	if size := in.ScalingConfig; size != nil && (size.MinSize == nil || size.MaxSize == nil || size.DesiredSize == nil) {
		return invalid("A scaling configuration needs all of its sizes at creation.")
	}
	return firstError(checkLabels(in.Labels), s.checkTaints(in.Taints), checkTags(invalidParameter, in.Tags),
		checkUpdateConfig(in.UpdateConfig, Size{Max: 2}.with(in.ScalingConfig)), checkRepair(in.NodeRepairConfig))
}

func (size Size) with(change *ekstypes.NodegroupScalingConfig) Size {
	c := value(change)
	return Size{Min: valueOr(c.MinSize, size.Min), Max: valueOr(c.MaxSize, size.Max), Desired: valueOr(c.DesiredSize, size.Desired)}
}

func (s *Sim) checkSize(size Size) error {
	switch {
	case size.Min < 0 || size.Max < 1:
		return invalid("The minimum size must be at least 0, and the maximum at least 1.")
	case size.Min > size.Desired:
		return invalid("Minimum capacity %d can't be greater than desired size %d", size.Min, size.Desired)
	case size.Desired > size.Max:
		return invalid("Desired capacity %d can't be greater than max size %d", size.Desired, size.Max)
	case int(size.Max) > s.opts.Quotas.NodesPerGroup:
		return badRequest("ResourceLimitExceededException", "The quota is %d nodes for a node group.", s.opts.Quotas.NodesPerGroup)
	}
	return nil
}

func checkLabels(labels map[string]string) error {
	for _, key := range sortedKeys(labels) {
		if len(key) > 63 || !labelKey.MatchString(key) || labels[key] == "" || !labelText.MatchString(labels[key]) {
			return invalid("Label %s needs a valid key and value of 1 to 63 characters each.", key)
		}
		if prefix, _, ok := strings.Cut(key, "/"); ok && (prefix == "kubernetes.io" || prefix == "k8s.io" || prefix == "eks.amazonaws.com") {
			return invalid("Label %s has a reserved prefix.", key)
		}
	}
	return nil
}

func sameTaint(a ekstypes.Taint) func(ekstypes.Taint) bool {
	return func(b ekstypes.Taint) bool { return value(a.Key) == value(b.Key) && a.Effect == b.Effect }
}

func (s *Sim) checkTaints(taints []ekstypes.Taint) error {
	if len(taints) > 50 {
		return invalid("A node group can have at most 50 taints.")
	}
	for i, taint := range taints {
		key, longest := value(taint.Key), 63
		if s.opts.Behavior.LongTaintKeys && strings.Contains(key, "/") {
			longest = 253
		}
		switch {
		case len(key) > longest || !labelKey.MatchString(key) || !labelText.MatchString(value(taint.Value)):
			return invalid("The key or value of taint %s is not valid.", key)
		case taint.Effect == "" || !known(taint.Effect):
			return invalid("The effect of taint %s must be one of %v.", key, taint.Effect.Values())
		case slices.ContainsFunc(taints[:i], sameTaint(taint)):
			return invalid("Taint %s is given twice.", key)
		}
	}
	return nil
}

func checkUpdateConfig(config *ekstypes.NodegroupUpdateConfig, size Size) error {
	c := value(config)
	if value(c.MaxUnavailable) > size.Max {
		return invalid("max-unavailable must be within the range 1 and max size of the node group")
	}
	n := valueOr(c.MaxUnavailable, valueOr(c.MaxUnavailablePercentage, 1))
	if c.MaxUnavailable != nil && c.MaxUnavailablePercentage != nil || n < 1 || n > 100 || !known(c.UpdateStrategy) {
		return invalid("Give one of maxUnavailable and maxUnavailablePercentage, from 1 to 100, and a valid strategy.")
	}
	return nil
}

func filledIn(config *ekstypes.NodegroupUpdateConfig) ekstypes.NodegroupUpdateConfig {
	c := value(config)
	if c.MaxUnavailable == nil && c.MaxUnavailablePercentage == nil {
		c.MaxUnavailable = new(int32(1))
	}
	return c
}

func checkRepair(config *ekstypes.NodeRepairConfig) error {
	c := value(config)
	if c.MaxParallelNodesRepairedCount != nil && c.MaxParallelNodesRepairedPercentage != nil ||
		c.MaxUnhealthyNodeThresholdCount != nil && c.MaxUnhealthyNodeThresholdPercentage != nil {
		return invalid("A limit on node repair is a count or a percentage, not both.")
	}
	return nil
}

// sourceOf finds the template version that a request names, if it names one.
func (r *request) sourceOf(spec *ekstypes.LaunchTemplateSpecification) (*version, error) {
	if spec == nil {
		return nil, nil //nolint:nilnil // A group need not have a template.
	}
	t, err := r.findTemplate(spec.Id, spec.Name)
	if err != nil {
		return nil, invalid("Launch template details are not valid: %v", err)
	}
	r.needOf(EC2, "DescribeLaunchTemplateVersions", "*")
	r.needOf(EC2, "RunInstances", r.templateARN(t.id))
	v := t.version(valueOr(spec.Version, "$Default"))
	if v == nil || strings.HasPrefix(value(spec.Version), "$") {
		return nil, invalid("Launch template %s has no version numbered %s.", t.id, value(spec.Version))
	}
	return v, nil
}

// resolve works out what a group would boot. What is left out means the newest.
func (s *Sim) resolve(g *group, source *version, kubernetes, release *string) (target, error) {
	data := value(source).data
	if err := firstError(checkForbidden(&data), s.checkMachine(g, &data)); err != nil {
		return target{}, err
	}
	if g.custom() != (data.ImageId != nil) {
		return target{}, invalid("The launch template must have an image ID if, and only if, the AMI type is CUSTOM.")
	}
	if g.custom() {
		if kubernetes != nil || release != nil {
			return target{}, invalid("You cannot specify a version or release version when the launch template has an image ID.")
		}
		return target{source: source, version: g.cluster.Version, release: *data.ImageId}, nil
	}
	t := target{source: source, version: valueOr(kubernetes, g.cluster.Version), authority: g.cluster.CertificateAuthority}
	releases := s.releasesOf(releaseLine{g.os(), t.version})
	if minor(t.version) < 0 || minor(t.version) > minor(g.cluster.Version) || len(releases) == 0 {
		return target{}, invalid("Kubernetes version %s is not valid for AMI type %s in a cluster at %s.", t.version, g.spec.AmiType, g.cluster.Version)
	}
	if t.release = valueOr(release, releases[len(releases)-1]); !slices.Contains(releases, t.release) {
		return target{}, invalid("Requested release version %s is not valid for kubernetes version %s.", t.release, t.version)
	}
	return t, nil
}

func checkForbidden(data *ec2types.ResponseLaunchTemplateData) error {
	market := value(data.InstanceMarketOptions)
	switch {
	case data.IamInstanceProfile != nil:
		return invalid("The launch template must not specify an instance profile.")
	case data.InstanceInitiatedShutdownBehavior != "" || data.HibernationOptions != nil:
		return invalid("The launch template must not specify shutdown or hibernation behavior.")
	case market.MarketType == ec2types.MarketTypeSpot || market.SpotOptions != nil:
		return invalid("The launch template must not request Spot Instances.")
	}
	for _, nic := range data.NetworkInterfaces {
		if nic.SubnetId != nil {
			return invalid("The launch template must not specify a subnet.")
		}
		if len(data.SecurityGroupIds)+len(data.SecurityGroups) > 0 {
			return invalid("Network interfaces and instance-level security groups may not be specified together.")
		}
	}
	return nil
}

// checkMachine checks that instance types, capacity and image go together.
func (s *Sim) checkMachine(g *group, data *ec2types.ResponseLaunchTemplateData) error {
	if (data.InstanceType != "") == (len(g.spec.InstanceTypes) > 0) {
		return invalid("Instance types must be given either in the launch template or on the node group.")
	}
	block := value(data.InstanceMarketOptions).MarketType == ec2types.MarketTypeCapacityBlock
	if block != (g.spec.CapacityType == ekstypes.CapacityTypesCapacityBlock) ||
		block && (data.InstanceType == "" || value(data.CapacityReservationSpecification).CapacityReservationTarget == nil) {
		return invalid("A capacity block needs its capacity type, and in the launch template its market type, reservation and instance type.")
	}
	architecture := g.architecture()
	if data.ImageId != nil {
		image, ok := s.images[*data.ImageId]
		if !ok {
			return invalid("The image id '[%s]' does not exist", *data.ImageId)
		}
		architecture = image.Architecture
	}
	for _, name := range g.instanceTypes(data) {
		if graviton.MatchString(name) != (architecture == arm64) {
			return invalid("%s is not a valid instance type for an image of architecture %s.", name, architecture)
		}
	}
	return nil
}

func (g *group) architecture() string {
	if strings.Contains(string(g.spec.AmiType), "ARM_64") {
		return arm64
	}
	return amd64
}

func (g *group) instanceTypes(data *ec2types.ResponseLaunchTemplateData) []string {
	if len(g.spec.InstanceTypes) > 0 {
		return g.spec.InstanceTypes
	}
	return []string{string(data.InstanceType)}
}

func (s *Sim) checkDowngrade(g *group, to target) error {
	from, releases := g.running, s.releasesOf(releaseLine{g.os(), to.version})
	older := minor(to.version) < minor(from.version) ||
		to.version == from.version && slices.Index(releases, to.release) < slices.Index(releases, from.release)
	if older && !g.custom() && !s.opts.Behavior.AllowsDowngrade {
		return invalid("Version %s, release %s is older than the node group's %s.", to.version, to.release, from.release)
	}
	if s.opts.Behavior.NoVersionBetween && to.version != from.version && to.version != g.cluster.Version {
		return invalid("Requested Nodegroup Kubernetes version %s is invalid. Allowed versions are %s and %s.", to.version, from.version, g.cluster.Version)
	}
	return nil
}
