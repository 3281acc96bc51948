package class

import (
	"context"
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/ami"
	"github.com/crossplane-contrib/nodepool/internal/naming"
	"github.com/crossplane-contrib/nodepool/internal/provider/aws"
)

// read replaces all facts at once, or none.
func (r *Reconciler) read(ctx context.Context, conn *aws.Client, class *api.NodePoolClass, identity naming.Identity) error {
	cluster, err := readCluster(ctx, conn, identity)
	if err != nil {
		return err
	}
	subnets, err := conn.Subnets(ctx, cluster.VPC, class.Spec.SubnetIDs)
	if err != nil {
		return fmt.Errorf("spec.subnetIds: %w", err)
	}
	groups := &mr.NodeGroupList{}
	if err := r.Client.List(ctx, groups, client.MatchingLabels{mr.LabelClass: class.Name}); err != nil {
		return fmt.Errorf("cannot list the class's NodeGroups: %w", err)
	}
	images, err := readImages(ctx, conn, lookups(class.Spec.Images, groups.Items, cluster.Facts.Version))
	if err != nil {
		return fmt.Errorf("spec.images: %w", err)
	}
	// Only a warning depends on this, so being denied it is no failure.
	rules, err := conn.ExpiringRules(ctx, identity.Storage, identity.ClusterPrefix())
	if err != nil && !aws.IsAccessDenied(err) {
		return fmt.Errorf("spec.storage.bucket: %w", err)
	}

	class.Status.Cluster, class.Status.Subnets, class.Status.Images = &cluster.Facts, subnets, images
	set(class, xpv2.TypeReady, true, xpv2.ReasonAvailable, "")
	missing := slices.IndexFunc(class.Spec.Images, func(image api.ClassImage) bool {
		return !slices.ContainsFunc(images, func(found api.ImageFacts) bool { return found.Name == image.Name })
	})
	switch {
	case len(rules) > 0:
		set(class, api.TypeDegraded, true, api.ReasonLifecycleRule, fmt.Sprintf(
			"Lifecycle rules %q of bucket %s would delete or archive user data that nodes need. Keep them away from %s, or let them expire only noncurrent versions.",
			rules, identity.Storage.Bucket, identity.ClusterPrefix()))
	case missing >= 0:
		set(class, api.TypeDegraded, true, api.ReasonImageNotFound, fmt.Sprintf(
			"spec.images[%d]: no AMI was found for %q in %s. Correct its id or ssmParameter, or share the AMI with this account.", missing, class.Spec.Images[missing].Name, identity.Region))
	default:
		set(class, api.TypeDegraded, false, api.ReasonHealthy, "")
	}
	return nil
}

func readCluster(ctx context.Context, conn *aws.Client, identity naming.Identity) (aws.Cluster, error) {
	cluster, err := conn.Cluster(ctx, identity.Cluster)
	facts := &cluster.Facts
	switch {
	case err != nil:
		return cluster, fmt.Errorf("spec.clusterName: %w", err)
	case !strings.Contains(cluster.ARN, ":"+identity.Account+":"):
		return cluster, fmt.Errorf("spec.nodeRoleArn: the role is in account %s, but the provider config reaches %s: correct one of them", identity.Account, cluster.ARN)
	case facts.Endpoint == "" || facts.CertificateAuthority == "" || facts.ServiceCIDR == "":
		return cluster, fmt.Errorf("spec.clusterName: EKS has not finished creating %s", identity.Cluster)
	}
	facts.VPCCIDRs, err = conn.VPCRanges(ctx, cluster.VPC)
	return cluster, err
}

// A lookup is one image for one Kubernetes version.
type lookup struct {
	facts api.ImageFacts
	// parameter holds the release of one of EKS's images, or else an AMI's ID.
	parameter string
	release   bool
}

// lookups lists every image for the cluster's version, and for the older versions
// that nodes may have. Of EKS's many, only those in use get the older ones.
func lookups(own []api.ClassImage, groups []mr.NodeGroup, clusterVersion string) []lookup {
	var all []lookup
	for i, version := range ami.Supported(clusterVersion) {
		facts := api.ImageFacts{}
		if i > 0 {
			facts.KubernetesVersion = version
		}
		for _, image := range ami.Images {
			facts.Name = image.Type
			l := lookup{facts: facts, parameter: strings.ReplaceAll(image.ReleaseParameter, ami.VersionPlaceholder, version), release: true}
			if l.parameter != "" && image.ExistsFor(version) && (i == 0 || inUse(groups, image.Type, version)) && !slices.Contains(all, l) {
				all = append(all, l)
			}
		}
		for _, image := range own {
			if i == 0 || strings.Contains(image.SSMParameter, ami.VersionPlaceholder) {
				l := lookup{facts: facts, parameter: strings.ReplaceAll(image.SSMParameter, ami.VersionPlaceholder, version)}
				l.facts.Name, l.facts.ID, l.facts.SSMParameter = image.Name, image.ID, image.SSMParameter
				all = append(all, l)
			}
		}
	}
	return all
}

func inUse(groups []mr.NodeGroup, amiType, version string) bool {
	return slices.ContainsFunc(groups, func(g mr.NodeGroup) bool {
		spec := g.Spec.ForProvider
		return spec.AMIType == amiType && (g.Status.AtProvider.KubernetesVersion == version || (spec.Target != nil && spec.Target.KubernetesVersion == version))
	})
}

// readImages returns the images that exist.
func readImages(ctx context.Context, conn *aws.Client, all []lookup) ([]api.ImageFacts, error) {
	var parameters, ids []string
	for _, l := range all {
		if l.parameter != "" {
			parameters = append(parameters, l.parameter)
		}
	}
	values, err := conn.Parameters(ctx, parameters)
	if err != nil {
		return nil, err
	}
	for i := range all {
		switch l := &all[i]; {
		case l.release:
			l.facts.Release = values[l.parameter]
		case l.parameter != "":
			l.facts.ID = values[l.parameter]
		}
		if strings.HasPrefix(all[i].facts.ID, "ami-") {
			ids = append(ids, all[i].facts.ID)
		}
	}
	amis, err := conn.Images(ctx, ids)
	if err != nil {
		return nil, err
	}

	var images []api.ImageFacts
	for _, l := range all {
		if image, exists := amis[l.facts.ID]; exists || l.facts.Release != "" {
			l.facts.Architecture, l.facts.RootDeviceName = image.Architecture, image.RootDeviceName
			images = append(images, l.facts)
		}
	}
	return images, nil
}
