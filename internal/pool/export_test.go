package pool

import api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"

// Digest returns the revision of a pool that a test has altered.
func Digest(p *Resolved) string {
	r := &resolver{Inputs: Inputs{Pool: &api.NodePool{}}, class: &api.NodePoolClassSpec{}}
	revision, _ := r.digest(p, imageSource{})
	return revision
}

// InputFields names every input of the digest.
func InputFields() []string {
	var fields []string
	for _, in := range inputs {
		fields = append(fields, in.field)
	}
	return fields
}
