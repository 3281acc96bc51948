package userdata

import (
	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/internal/pool"
)

// checkCustom refuses all but user data that can go into the template as it is.
// Nothing is known of a Custom image, not even that it could run a stub.
func checkCustom(b *pool.Boot) ([]string, error) {
	var faults pool.Faults
	refuse := func(field string) {
		faults.Add(field, "a Custom image gets spec.userData and nothing else: remove this, or give the image its real family in the class")
	}
	if b.MaxPods > 0 {
		refuse("spec.maxPods")
	}
	if b.InstanceStore != "" {
		refuse("spec.instanceStore")
	}
	if len(b.Kubelet.Config) > 0 || len(b.Kubelet.Flags) > 0 {
		refuse("spec.node.kubelet")
	}
	if b.Proxy != nil {
		refuse(b.Proxy.Field)
	}
	for _, m := range b.RegistryMirrors {
		refuse(m.Field)
	}
	for _, c := range contents(b) {
		if c.field != userDataField(b) {
			refuse(c.field)
		}
	}

	const noStub = "a Custom image cannot be told to fetch from S3"
	switch size := len(b.UserData.Content); {
	case b.UserData.Rotating:
		faults.Add("spec.userData.onChange", "NewNodesOnly content is kept in S3, and %s: use Roll", noStub)
	case b.UserData.Secret && b.Storage != api.StorageInline:
		faults.Add("spec.userData.storage", "%s: set Inline to show the Secret to anyone who can read the launch template", noStub)
	case b.Storage == api.StorageS3 && !b.HasSecret:
		faults.Add("spec.userData.storage", "%s: remove it", noStub)
	case size > Limit(b):
		faults.Add(userDataField(b), "has %d bytes, a launch template holds %d, and %s: shorten it", size, Limit(b), noStub)
	}
	return nil, faults.Err()
}

func lintCustom(b *pool.Boot) []string {
	if len(b.UserData.Content) == 0 {
		return []string{"spec.userData: a Custom image gets nothing else, so without it the node joins only if its image does that by itself"}
	}
	return nil
}

func inlineCustom(b *pool.Boot) ([]byte, error) { return b.UserData.Content, nil }

func offloadCustom(b *pool.Boot) (payload, stub []byte, err error) {
	return nil, nil, pool.Faults{pool.Invalid(userDataField(b), "a Custom image cannot be told to fetch from S3")}
}
