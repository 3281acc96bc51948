package runner

import (
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
)

const (
	// breakerOpenTTL is the rate of updates that Crossplane's circuit breaker always allows.
	breakerOpenTTL = 2 * time.Second
	// breakerCooldown outlasts the breaker's cooldown. Only the next event closes it after
	// that, so a quiet pool says that it is open for good.
	breakerCooldown = 6 * time.Minute
	// longCooldownTTL holds for the rest of longCooldown, in case Crossplane's flag has been raised.
	longCooldownTTL = 2 * time.Minute
	longCooldown    = time.Hour
)

// breakerTTL returns the TTL while Crossplane's circuit breaker may be dropping a composite's
// events, its user's edits among them. A creation and an edit within a minute can
// open it. The event that does so is still delivered, so we always hear of it.
func breakerTTL(req *fnv1.RunFunctionRequest) (ttl time.Duration, open bool) {
	for _, value := range field(req.GetObserved().GetComposite().GetResource(), "status", "conditions").GetListValue().GetValues() {
		if c := value.GetStructValue(); text(c, "type") == "Responsive" && text(c, "status") == "False" {
			opened, err := time.Parse(time.RFC3339, text(c, "lastTransitionTime"))
			if time.Since(opened) < breakerCooldown {
				return breakerOpenTTL, true
			}
			return longCooldownTTL, err != nil || time.Since(opened) < longCooldown
		}
	}
	return 0, false
}
