package reconcile

import (
	"context"
	"maps"
	"sync"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// secretAge lets a burst of reconciles share one read of their credentials.
const secretAge = time.Second

// secrets holds the Secrets that have just been read. The zero value is ready.
type secrets struct {
	mu   sync.Mutex
	read map[xpv2.SecretReference]readSecret
}

type readSecret struct {
	*corev1.Secret

	at time.Time
}

// get returns a Secret that must only be read.
func (s *secrets) get(ctx context.Context, from client.Reader, ref xpv2.SecretReference) (*corev1.Secret, error) {
	s.mu.Lock()
	maps.DeleteFunc(s.read, func(_ xpv2.SecretReference, r readSecret) bool { return time.Since(r.at) > secretAge })
	known := s.read[ref].Secret
	s.mu.Unlock()
	if known != nil {
		return known, nil
	}

	secret := &corev1.Secret{}
	if err := from.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, secret); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.read == nil {
		s.read = map[xpv2.SecretReference]readSecret{}
	}
	s.read[ref] = readSecret{secret, time.Now()}
	return secret, nil
}
