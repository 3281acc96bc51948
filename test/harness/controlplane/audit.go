package controlplane

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	managed "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"
	"github.com/crossplane-contrib/nodepool/apis/v1alpha1"
)

const auditLog = "audit"

// auditPolicy leaves out leases, which a leader renews whatever its pools do.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    resources: [{group: coordination.k8s.io}]
  - level: Metadata
    userGroups: ["system:serviceaccounts:crossplane-system"]
    verbs: [create, update, patch, delete, deletecollection]
`

// A Write is a request to change something, whether or not it did.
type Write struct {
	Verb   string    `json:"verb"`
	URI    string    `json:"requestURI"`
	Time   time.Time `json:"requestReceivedTimestamp"`
	Object struct {
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	Response struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
	User struct {
		Name string `json:"username"`
	} `json:"user"`
}

// Writes returns, from the audit log, what Provider or Crossplane has asked to
// write since a time. Crossplane applies every composed resource on every
// reconcile, even if that changes nothing: ResourceVersions shows what changed.
func (p *Plane) Writes(by string, since time.Time) ([]Write, error) {
	account := "system:serviceaccount:" + Namespace + ":"
	switch by {
	case Crossplane:
		account += "crossplane"
	case Provider:
		account += "nodepool-provider-nodepool"
	default:
		return nil, fmt.Errorf("the audit log has no writer named %q", by)
	}
	var writes []Write
	for line := range strings.Lines(p.Log(auditLog)) {
		if !strings.HasSuffix(line, "\n") {
			break // The API server is still writing it.
		}
		var w Write
		if err := json.Unmarshal([]byte(line), &w); err != nil {
			return nil, fmt.Errorf("cannot read the audit log: %w", err)
		}
		if strings.HasPrefix(w.User.Name, account) && !w.Time.Before(since) {
			writes = append(writes, w)
		}
	}
	return writes, nil
}

// ResourceVersions maps "KIND NAMESPACE/NAME" to the resource version of every
// object of our kinds, and of every Secret and Event. Two equal results mean
// that none changed between them.
func (p *Plane) ResourceVersions(ctx context.Context) (map[string]string, error) {
	versions := map[string]string{}
	for group, kinds := range map[schema.GroupVersion][]string{
		corev1.SchemeGroupVersion: {"Secret", "Event"},
		managed.GroupVersion:      {"Object", "LaunchTemplate", "NodeGroup"},
		v1alpha1.GroupVersion: {
			v1alpha1.NodePoolKind, v1alpha1.NodePoolClaimKind, v1alpha1.XNodePoolKind,
			v1alpha1.NodePoolClassKind, v1alpha1.ClusterProviderConfigKind,
		},
	} {
		for _, kind := range kinds {
			var list metav1.PartialObjectMetadataList
			list.SetGroupVersionKind(group.WithKind(kind + "List"))
			if err := p.Client.List(ctx, &list); err != nil {
				return nil, err
			}
			for _, o := range list.Items {
				versions[kind+" "+o.Namespace+"/"+o.Name] = o.ResourceVersion
			}
		}
	}
	return versions, nil
}
