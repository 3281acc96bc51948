package machine

import mr "github.com/crossplane-contrib/nodepool/apis/managed/v1alpha1"

// The types of interface, as EC2 names them.
const (
	Ordinary = "interface"
	EFA      = "efa"
	EFAOnly  = "efa-only"
)

// An Interface is one network interface of an instance.
type Interface struct {
	Card, Device int32
	Type         string
}

// Cards returns the network cards that get an adapter, or nil if EC2 has not said which take one.
func Cards(r Request, f Facts) []int32 {
	for _, name := range r.Types() {
		if cards := f.Types[name].Value.EFACards; len(cards) >= int(r.Machine.EFAInterfaces) {
			return cards[:r.Machine.EFAInterfaces]
		}
	}
	return nil
}

// Interfaces returns none where EC2's own single interface will do. Without cards,
// the adapters go on the first ones.
func Interfaces(m mr.Machine, cards []int32) []Interface {
	for card := int32(0); len(cards) < int(m.EFAInterfaces); card++ {
		cards = append(cards, card)
	}
	var all []Interface
	// The primary interface is on card 0, and needs an address.
	if onFirst := len(cards) > 0 && cards[0] == 0 && !m.EFAOnly; !onFirst && (len(cards) > 0 || m.PublicAddress != nil) {
		all = append(all, Interface{Type: Ordinary})
	}
	for _, card := range cards {
		if m.EFAOnly {
			all = append(all, Interface{card, max(1-card, 0), EFAOnly})
		} else {
			all = append(all, Interface{card, min(card, 1), EFA})
		}
	}
	return all
}
