package world

import (
	"fmt"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A witness takes down events and logs.
type witness struct {
	world *World
}

func (w witness) Event(about runtime.Object, eventType, reason, message string) {
	e := Event{Kind: kindOf(about), Type: eventType, Reason: reason, Message: message}
	switch o := about.(type) {
	case *corev1.ObjectReference:
		e.Kind, e.Name = o.Kind, o.Name
	case client.Object:
		e.Name = o.GetName()
	}
	w.world.Events = append(w.world.Events, e)
	w.world.Writes++
}

func (w witness) Eventf(about runtime.Object, eventType, reason, format string, args ...any) {
	w.Event(about, eventType, reason, fmt.Sprintf(format, args...))
}

func (w witness) AnnotatedEventf(about runtime.Object, _ map[string]string, eventType, reason, format string, args ...any) {
	w.Eventf(about, eventType, reason, format, args...)
}

func (w witness) Info(message string, pairs ...any) {
	w.world.Logs = append(w.world.Logs, fmt.Sprint(message, pairs))
}

// Debug keeps what has an error in it, which is where input could be quoted.
func (w witness) Debug(message string, pairs ...any) {
	for _, value := range pairs {
		if _, failed := value.(error); failed {
			w.Info(message, pairs...)
		}
	}
}

func (w witness) WithValues(...any) logging.Logger { return w }
