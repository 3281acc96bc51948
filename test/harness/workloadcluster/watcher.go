package workloadcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An event is one write to a pod, a budget or a Node.
type event struct {
	object  client.Object
	deleted bool
}

// revision orders events of different kinds. That holds only because one etcd stores them all.
func revision(o metav1.Object) uint64 {
	n, _ := strconv.ParseUint(o.GetResourceVersion(), 10, 64) // It is etcd's number.
	return n
}

func watchedKinds() []client.ObjectList {
	return []client.ObjectList{&corev1.PodList{}, &policyv1.PodDisruptionBudgetList{}, &corev1.NodeList{}}
}

// A watcher records every event, from an empty cluster on. They are judged afterwards
// and in order, so a watch that lags can neither hide harm nor invent it.
type watcher struct {
	mu     sync.Mutex
	events []event
	// live has each object that is not known to be deleted.
	live map[types.UID]bool
	err  error
}

func startWatcher(ctx context.Context, c client.WithWatch) (*watcher, error) {
	w := &watcher{live: map[types.UID]bool{}}
	for _, list := range watchedKinds() {
		if err := c.List(ctx, list); err != nil {
			return nil, err
		}
		stream, err := watchtools.NewRetryWatcherWithContext(ctx, list.GetResourceVersion(), &cache.ListWatch{
			WatchFuncWithContext: func(ctx context.Context, o metav1.ListOptions) (watch.Interface, error) {
				return c.Watch(ctx, list, &client.ListOptions{Raw: &o})
			},
		})
		if err != nil {
			return nil, err
		}
		go func() {
			for e := range stream.ResultChan() {
				w.record(e)
			}
		}()
	}
	return w, nil
}

func (w *watcher) record(e watch.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	o, ok := e.Object.(client.Object)
	if !ok {
		w.err = fmt.Errorf("the watcher has missed events: %v", e.Object)
		return
	}
	o.SetManagedFields(nil)
	w.events = append(w.events, event{object: o, deleted: e.Type == watch.Deleted})
	w.live[o.GetUID()] = true
	if e.Type == watch.Deleted {
		delete(w.live, o.GetUID())
	}
}

// history returns the events up to now, oldest first.
func (c *Cluster) history(ctx context.Context) (events []event, err error) {
	w := c.watcher
	w.mu.Lock()
	known := maps.Clone(w.live)
	w.mu.Unlock()

	// The watches have caught up once they show what these lists do.
	listed := map[types.UID]uint64{}
	for _, list := range watchedKinds() {
		err := errors.Join(c.Client.List(ctx, list), meta.EachListItem(list, func(item runtime.Object) error {
			o, err := meta.Accessor(item)
			if err == nil {
				listed[o.GetUID()] = revision(o)
			}
			return err
		}))
		if err != nil {
			return nil, err
		}
	}
	err = c.servers.Await(ctx, func(context.Context) error {
		w.mu.Lock()
		defer w.mu.Unlock()
		events = slices.Clone(w.events)
		return errors.Join(w.err, caughtUp(events, known, listed))
	})
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(revision(a.object), revision(b.object)) })
	return events, err
}

// caughtUp is an error until the events reach each listed revision, and the deletion
// of each object that was known before the lists and is not in them.
func caughtUp(events []event, known map[types.UID]bool, listed map[types.UID]uint64) error {
	last := map[types.UID]event{}
	for _, e := range events {
		last[e.object.GetUID()] = e
	}
	for uid, want := range listed {
		if e, ok := last[uid]; !ok || revision(e.object) < want {
			return fmt.Errorf("the watcher has not seen revision %d", want)
		}
	}
	for uid := range known {
		if _, ok := listed[uid]; !ok && !last[uid].deleted {
			return fmt.Errorf("the watcher has not seen the deletion of %s", last[uid].object.GetName())
		}
	}
	return nil
}

// Record returns what has happened to the pods of a namespace, or with none given of all.
func (c *Cluster) Record(ctx context.Context, namespace string) (Record, error) {
	events, err := c.history(ctx)
	if err != nil {
		return Record{}, err
	}
	return judge(events, namespace), nil
}
