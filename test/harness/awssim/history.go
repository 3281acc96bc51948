package awssim

import (
	"cmp"
	"hash/fnv"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"
)

// A history holds things of one kind, and what they recently were, for reads
// that lag. A past state is a shallow copy, so a thing's maps and slices must be
// replaced, never changed in place.
type history[T any] struct {
	// order lists records as they were first saved, so that no result depends on a map's order.
	order []*record[T]
	byKey map[string]*record[T]
}

type record[T any] struct {
	live   *T
	states []state[T]
}

type state[T any] struct {
	since time.Time
	value *T
}

// save records that key is now live, or is gone if live is nil.
func (h *history[T]) save(s *Sim, key string, live *T) {
	r := h.byKey[key]
	if r == nil {
		if h.byKey == nil {
			h.byKey = map[string]*record[T]{}
		}
		r = &record[T]{}
		h.byKey[key], h.order = r, append(h.order, r)
	}
	r.live = live
	s.changes++
	saved := state[T]{since: s.now}
	if live != nil {
		saved.value = new(*live)
	}
	r.states = append(r.states, saved)
	for horizon := s.now.Add(-s.opts.Durations.Lag); len(r.states) > 1 && !r.states[1].since.After(horizon); {
		r.states = r.states[1:]
	}
}

func (r *record[T]) at(t time.Time) *T {
	for _, st := range slices.Backward(r.states) {
		if !st.since.After(t) {
			return st.value
		}
	}
	return nil
}

// live returns the thing itself, for a write, or nil.
func (h *history[T]) live(key string) *T {
	if r := h.byKey[key]; r != nil {
		return r.live
	}
	return nil
}

// at returns a copy of the thing as it was at t, or nil.
func (h *history[T]) at(key string, t time.Time) *T {
	if r := h.byKey[key]; r != nil {
		return r.at(t)
	}
	return nil
}

func (h *history[T]) allLive() []*T {
	return h.collect(func(r *record[T]) *T { return r.live })
}

func (h *history[T]) allAt(t time.Time) []*T {
	return h.collect(func(r *record[T]) *T { return r.at(t) })
}

func (h *history[T]) collect(pick func(*record[T]) *T) []*T {
	var all []*T
	for _, r := range h.order {
		if v := pick(r); v != nil {
			all = append(all, v)
		}
	}
	return all
}

// A pager is what a request says about pages.
type pager struct {
	token       *string
	size        *int32
	least, most int32
	// code is the service's error for a bad size or token.
	code string
}

// page returns one page of items, in an order that is stable but of no use.
func page[T any](s *Sim, items []T, id func(T) string, p pager) ([]T, *string, error) {
	size := valueOr(p.size, p.most)
	if size < p.least || size > p.most {
		return nil, nil, badRequest(p.code, "The page size must be between %d and %d.", p.least, p.most)
	}
	rank := func(item T) uint64 {
		h := fnv.New64a()
		_, _ = h.Write([]byte(id(item)))
		x := (h.Sum64() ^ s.opts.Seed) * 0x9e3779b97f4a7c15
		return (x ^ x>>32) * 0x9e3779b97f4a7c15
	}
	items = slices.Clone(items)
	if p.token != nil {
		last, err := strconv.ParseUint(*p.token, 36, 64)
		if err != nil {
			return nil, nil, badRequest(p.code, "The pagination token is not valid.")
		}
		items = slices.DeleteFunc(items, func(item T) bool { return rank(item) <= last })
	}
	slices.SortFunc(items, func(a, b T) int { return cmp.Compare(rank(a), rank(b)) })
	n := s.pageSize(size)
	if len(items) <= n {
		return items, nil, nil
	}
	return items[:n], new(strconv.FormatUint(rank(items[n-1]), 36)), nil
}

func (s *Sim) pageSize(asked int32) int {
	return min(int(asked), cmp.Or(s.opts.PageSize, int(asked)))
}

// shuffled returns a copy of list in any order.
func shuffled[T any](s *Sim, list []T) []T {
	list = slices.Clone(list)
	s.rand.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	return list
}

type tokenKey struct{ operation, token string }

type token struct {
	used          time.Time
	input, result any
}

// once runs do, unless the client token has been used: then it returns what do
// returned that time, even if that has since been deleted.
func once[R any](r *request, clientToken *string, mismatchCode string, do func() (R, error)) (R, error) {
	if clientToken == nil {
		return do()
	}
	key := tokenKey{r.Operation, *clientToken}
	if seen, ok := r.tokens[key]; ok && r.now.Sub(seen.used) < r.opts.Behavior.TokenLifetime {
		result, _ := seen.result.(R)
		if !r.opts.Behavior.IgnoresTokenMismatch && !reflect.DeepEqual(seen.input, r.Input) {
			return result, badRequest(mismatchCode, "The client token was already used with different parameters.")
		}
		return result, nil
	}
	result, err := do()
	if err == nil {
		r.tokens[key] = token{used: r.now, input: r.Input, result: result}
	}
	return result, err
}

func value[T any](p *T) T {
	var zero T
	return valueOr(p, zero)
}

func valueOr[T any](p *T, fallback T) T {
	if p == nil {
		return fallback
	}
	return *p
}

// optional returns nil for the empty string.
func optional(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

// merged returns a new map with the entries of all, of which the later win.
func merged(all ...map[string]string) map[string]string {
	out := map[string]string{}
	for _, m := range all {
		maps.Copy(out, m)
	}
	return out
}

func without(m map[string]string, keys []string) map[string]string {
	out := merged(m)
	for _, key := range keys {
		delete(out, key)
	}
	return out
}

func sortedKeys[V any](m map[string]V) []string {
	return slices.Sorted(maps.Keys(m))
}

// dropped returns a copy of list without the items that match.
func dropped[T any](list []T, match func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), match)
}
