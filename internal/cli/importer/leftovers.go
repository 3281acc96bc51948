package importer

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// accounted are the fields of the SDK's types that carry over, that only report, or whose
// value after = is what a pool gets anyway. Any other that is set is listed, so a field
// that AWS adds is listed too.
var accounted = strings.Fields(`
	amiType capacityType=ON_DEMAND capacityType=SPOT capacityType=CAPACITY_BLOCK diskSize instanceTypes labels launchTemplate.id
	launchTemplate.name launchTemplate.version nodeRepairConfig nodeRole releaseVersion remoteAccess.ec2SshKey scalingConfig
	subnets tags taints updateConfig.maxUnavailable updateConfig.maxUnavailablePercentage updateConfig.updateStrategy version
	clusterName createdAt health modifiedAt nodegroupArn nodegroupName resources.autoScalingGroups status warmPoolConfig.enabled=false

	launchTemplate.imageId launchTemplate.instanceType launchTemplate.keyName launchTemplate.userData launchTemplate.securityGroupIds
	launchTemplate.tagSpecifications launchTemplate.monitoring launchTemplate.placement.groupName launchTemplate.placement.tenancy=default
	launchTemplate.instanceMarketOptions.marketType=capacity-block launchTemplate.operator.managed=false
	launchTemplate.disableApiStop=false launchTemplate.disableApiTermination=false launchTemplate.ebsOptimized=false
	launchTemplate.enclaveOptions.enabled=false launchTemplate.hibernationOptions.configured=false

	launchTemplate.blockDeviceMappings.deviceName launchTemplate.blockDeviceMappings.ebs.deleteOnTermination=true
	launchTemplate.blockDeviceMappings.ebs.encrypted launchTemplate.blockDeviceMappings.ebs.iops
	launchTemplate.blockDeviceMappings.ebs.kmsKeyId launchTemplate.blockDeviceMappings.ebs.throughput
	launchTemplate.blockDeviceMappings.ebs.volumeSize launchTemplate.blockDeviceMappings.ebs.volumeType

	launchTemplate.capacityReservationSpecification.capacityReservationTarget
	launchTemplate.capacityReservationSpecification.capacityReservationPreference=open
	launchTemplate.capacityReservationSpecification.capacityReservationPreference=none

	launchTemplate.metadataOptions.httpEndpoint=enabled launchTemplate.metadataOptions.httpPutResponseHopLimit
	launchTemplate.metadataOptions.httpTokens launchTemplate.metadataOptions.instanceMetadataTags=disabled
	launchTemplate.metadataOptions.state launchTemplate.metadataOptions.httpProtocolIpv6=disabled

	launchTemplate.networkInterfaces.deleteOnTermination=true launchTemplate.networkInterfaces.deviceIndex
	launchTemplate.networkInterfaces.groups launchTemplate.networkInterfaces.networkCardIndex
	launchTemplate.networkInterfaces.interfaceType=efa launchTemplate.networkInterfaces.interfaceType=interface
	launchTemplate.networkInterfaces.interfaceType=efa-only launchTemplate.networkInterfaces.associatePublicIpAddress

	launchTemplate.cpuOptions.coreCount launchTemplate.cpuOptions.threadsPerCore launchTemplate.creditSpecification
	launchTemplate.placement.tenancy=dedicated launchTemplate.blockDeviceMappings.ebs.snapshotId
	launchTemplate.capacityReservationSpecification.capacityReservationPreference=capacity-reservations-only

	autoScalingGroup.maxInstanceLifetime=0 autoScalingGroup.newInstancesProtectedFromScaleIn=false
	autoScalingGroup.suspendedProcesses.suspensionReason
`)

// noteLeftovers lists the settings that no field of a pool takes.
func (d *draft) noteLeftovers() {
	g := d.group
	// EKS sets the rest of an Auto Scaling group. These are what people add to one.
	added := asgtypes.AutoScalingGroup{
		TargetGroupARNs: g.Scaling.TargetGroupARNs, LoadBalancerNames: g.Scaling.LoadBalancerNames, TrafficSources: g.Scaling.TrafficSources,
		SuspendedProcesses: g.Scaling.SuspendedProcesses, MaxInstanceLifetime: g.Scaling.MaxInstanceLifetime,
		NewInstancesProtectedFromScaleIn: g.Scaling.NewInstancesProtectedFromScaleIn,
	}
	known := accounted
	if strings.Contains(d.cluster.Facts.ServiceCIDR, ":") {
		known = append(slices.Clip(known), "launchTemplate.metadataOptions.httpProtocolIpv6=enabled")
	}
	for _, s := range slices.Concat(
		leftovers(known, "", reflect.ValueOf(g.EKS)),
		leftovers(known, "launchTemplate", reflect.ValueOf(g.Template)),
		leftovers(known, "autoScalingGroup", reflect.ValueOf(added)),
	) {
		d.notef(s.path, "%s does not carry over", s.text)
	}
}

type setting struct{ path, text string }

var index = regexp.MustCompile(`\[[0-9]+\]`)

// leftovers returns each value that is set at or below a path, and is not known.
func leftovers(known []string, path string, v reflect.Value) (found []setting) {
	pattern := index.ReplaceAllString(path, "")
	if v.IsZero() || slices.Contains(known, pattern) {
		return nil
	}
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		for field, child := range v.Fields() {
			if field.IsExported() {
				name := strings.ToLower(field.Name[:1]) + field.Name[1:]
				found = append(found, leftovers(known, strings.TrimPrefix(path+"."+name, "."), child)...)
			}
		}
	case reflect.Slice:
		for i := range v.Len() {
			found = append(found, leftovers(known, fmt.Sprintf("%s[%d]", path, i), v.Index(i))...)
		}
	default:
		if text := fmt.Sprint(v); text != "" && !slices.Contains(known, pattern+"="+text) {
			found = append(found, setting{path, text})
		}
	}
	return found
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
