package scenarios

import "testing"

// What a replacement does while a status, or a read of AWS, is a moment behind.

func TestABlueGreenChangeThatNamesAReleaseMakesOneGroup(t *testing.T) {
	play(t, func(s *scene) {
		p := s.running(blueGreen, "image: {release: Latest}")
		p.apply(file(1))
		s.want("creations", 1, count[creation](s))
	})
}
