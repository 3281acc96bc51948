// Package trust decides which of a pool's CAs a stub holds, so that its download
// can pass a proxy that intercepts TLS.
package trust

import "github.com/crossplane-contrib/nodepool/internal/pool"

// budget is the most PEM that leaves room, once encoded, for the rest of a stub
// and for what EKS adds to it.
const budget = 4 << 10

// Split returns the CAs that go in the stub, and those that wait for the
// payload because they come from a Secret or do not fit.
func Split(b *pool.Boot) (early, late []pool.TrustedCA) {
	room := budget
	for _, ca := range b.TrustedCAs {
		if ca.Secret || len(ca.PEM) > room {
			late = append(late, ca)
			continue
		}
		early = append(early, ca)
		room -= len(ca.PEM)
	}
	return early, late
}

// Warnings names the CAs that a download through the proxy must do without.
func Warnings(b *pool.Boot) []string {
	if b.Proxy == nil {
		return nil
	}
	var warnings []string
	_, late := Split(b)
	for _, ca := range late {
		warnings = append(warnings, ca.Field+": a payload in S3 is fetched without this CA, as the launch template holds "+
			"only 4 KiB of CAs and none from a Secret: if it is the proxy's, give it alone, as content or from a ConfigMap")
	}
	return warnings
}
