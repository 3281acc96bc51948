package scenarios

import (
	"testing"
	"time"

	"github.com/crossplane-contrib/nodepool/test/harness/awssim"
)

// What a replacement does while a status, or a read of AWS, is a moment behind.

func TestABlueGreenChangeThatNamesAReleaseMakesOneGroup(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(blueGreen, "image: {release: Latest}")
		p.apply(file(1))
		s.want("creations", 1, count[creation](s))
	})
}

func TestAStaleReadOfADeletedGroupDoesNotReopenAReplacement(t *testing.T) {
	playShop(t, func(s *scene, p *shop) {
		s.AWS.Configure(func(o *awssim.Options) { o.Durations.Lag = 29 * time.Second })
		for i := range 5 { // Each read draws its own age.
			p.edit(file(i))
			s.await("the old group's deletion", func() bool { return count[deletion](s) > 0 })
			s.forget()
			before := p.cluster.Writes
			p.settle()
			s.want("edits of the deleted group", 0, count[configure](s))
			s.want("patches, one for each new Node", 3, p.cluster.Writes-before)
		}
	}, blueGreen)
}
