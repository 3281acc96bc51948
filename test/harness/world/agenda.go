package world

import (
	"cmp"
	"container/heap"
	"time"
)

type task struct {
	at time.Time
	do func()
	// reconcile is true for the provider's work, of which one piece runs at a time.
	reconcile bool
	order     int
}

// An agenda is a heap of tasks, the earliest first.
type agenda struct {
	tasks []task
	added int
}

func (a *agenda) add(t task) {
	a.added++
	t.order = a.added
	heap.Push(a, t)
}

func (a *agenda) next() task { return heap.Pop(a).(task) } //nolint:forcetypeassert // It holds nothing else.

func (a *agenda) Len() int      { return len(a.tasks) }
func (a *agenda) Swap(i, j int) { a.tasks[i], a.tasks[j] = a.tasks[j], a.tasks[i] }
func (a *agenda) Push(t any)    { a.tasks = append(a.tasks, t.(task)) } //nolint:forcetypeassert // It holds nothing else.

func (a *agenda) Less(i, j int) bool {
	return cmp.Or(a.tasks[i].at.Compare(a.tasks[j].at), a.tasks[i].order-a.tasks[j].order) < 0
}

func (a *agenda) Pop() any {
	last := a.tasks[len(a.tasks)-1]
	a.tasks = a.tasks[:len(a.tasks)-1]
	return last
}

// A queue holds each key once, for the earliest time that it was asked for.
type queue struct {
	server    *server
	reconcile bool
	due       map[key]time.Time
	work      func(key)
}

func (q *queue) add(k key, after time.Duration) {
	at := time.Now().Add(after)
	if due, queued := q.due[k]; queued && !due.After(at) {
		return
	}
	q.due[k] = at
	q.server.world.agenda.add(task{at: at, reconcile: q.reconcile, do: func() {
		if due, queued := q.due[k]; queued && due.Equal(at) && !q.server.lost {
			delete(q.due, k)
			q.work(k)
		}
	}})
}
