package scenarios

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"math/big"
	"testing"
	"time"

	api "github.com/crossplane-contrib/nodepool/apis/v1alpha1"
	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// appendCA begins a rotation, and returns what ends it: the new CA is activated, and the old one dropped.
func (s *scene) appendCA() (end func()) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(2), NotBefore: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), IsCA: true, BasicConstraintsValid: true}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	s.must(err)
	next := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	s.must(s.AWS.AppendCA(cluster, next))
	s.polls(2)
	return func() {
		s.AWS.ActivateCA(cluster)
		s.AWS.AddCluster(awssim.Cluster{Name: cluster, CertificateAuthority: base64.StdEncoding.EncodeToString(next)})
		s.polls(2)
	}
}

func TestARotationOfTheClustersCARollsEveryPoolOnce(t *testing.T) {
	playEach(t, map[string]string{
		"EKSImage": "", "EKSImageFromS3": inS3, "Bottlerocket": "image: {family: Bottlerocket}", "Windows": "image: {family: Windows}",
		"OwnImage": "image: {name: golden}", "Ignition": "image: {name: flatcar}",
	}, func(s *scene, pool string) {
		p := s.running(pool, paused)
		end := s.appendCA()
		p.wantReason(api.ReasonPaused)
		s.wantNodesKept()

		p.apply(resumed)
		end()
		s.Rebuild()
		p.settle()
		s.want("rolls", 1, len(p.group().Updates))
		s.want("defects", []awssim.Defect(nil), s.AWS.Defects(cluster, p.group().Name))
	})
}

func TestAPoolThatWaitsThroughAWholeRotationKeepsItsChange(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(paused)
		s.appendCA()()
		s.want("defects", []awssim.Defect{awssim.DistrustsCluster}, s.AWS.Defects(cluster, p.group().Name))
		p.wantReason(api.ReasonPaused)
		p.apply(resumed)
		s.want("defects afterwards", []awssim.Defect(nil), s.AWS.Defects(cluster, p.group().Name))
	})
}

func TestAClusterThatIsMadeAgainIsReachedPastTheProxy(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(proxy)
		release := s.hold(awssim.Creation)
		s.RestartProvider(10 * time.Minute)
		s.console(&deletion{ClusterName: new(cluster), NodegroupName: new(p.group().Name)})
		s.Run(5 * time.Minute)
		s.must(s.AWS.DeleteCluster(cluster))
		s.AWS.AddCluster(awssim.Cluster{Name: cluster, Endpoint: "https://second.eks.example"})
		release()
		s.polls(3)
		p.settle()
		s.want("the new host is in the user data", true, holds(p.group().Template.UserData, "second.eks.example"))
	})
}
