package model

import (
	"cmp"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

// A pageOrder is an order in which items can be paged.
type pageOrder[T any] struct {
	list         spec.List
	getCursorKey func(T) spec.Place
	descending   bool
}

func (l pageOrder[T]) compareKeys(a, b spec.Place) int {
	if l.descending {
		a, b = b, a
	}
	return cmp.Or(cmp.Compare(a.Millis, b.Millis), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Position, b.Position))
}

func (l pageOrder[T]) compareRows(a, b T) int {
	return l.compareKeys(l.getCursorKey(a), l.getCursorKey(b))
}

func (l pageOrder[T]) validateRequest(request spec.PageRequest) error {
	_, err := l.list.Place(request.Cursor)
	return checkValid(request.Size >= 0 && (request.Cursor == "" || err == nil))
}

// selectPage returns the requested page of the matching rows, converted by convert.
func selectPage[K comparable, T, Shown any](s *Store, l pageOrder[T], table map[K]T, match func(T) bool, request spec.PageRequest, convert func(T) Shown) spec.Page[Shown] {
	rows := selectRows(table, match, l.compareRows)
	if cursorKey, err := l.list.Place(request.Cursor); err == nil {
		s.recordRule(spec.RuleStableCursor)
		rows = slices.DeleteFunc(rows, func(row T) bool { return l.compareKeys(l.getCursorKey(row), cursorKey) <= 0 })
	}
	size := cmp.Or(request.Size, spec.DefaultPageSize)
	if len(rows) <= size {
		return spec.Page[Shown]{Items: mapSlice(rows, convert)}
	}
	s.recordRule(spec.RulePaging)
	return spec.Page[Shown]{Items: mapSlice(rows[:size], convert), Next: l.list.Cursor(l.getCursorKey(rows[size-1]))}
}
