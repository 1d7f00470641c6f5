package core

import (
	"cmp"
	"slices"
)

// preallocateSlice returns an empty slice for n items. It caps the capacity, because n
// may be a corrupt counter.
func preallocateSlice[T any](n int64) []T {
	if n == 0 {
		return nil
	}
	return make([]T, 0, min(n, 1<<16))
}

func mapSlice[A, B any](list []A, convert func(A) B) []B {
	converted := preallocateSlice[B](int64(len(list)))
	for _, item := range list {
		converted = append(converted, convert(item))
	}
	return converted
}

// sortAndDeduplicate sorts entries by key, and keeps the first entry for each key.
func sortAndDeduplicate[T any](entries []T, getKey func(T) int64) []T {
	slices.SortStableFunc(entries, func(a, b T) int { return cmp.Compare(getKey(a), getKey(b)) })
	return slices.CompactFunc(entries, func(a, b T) bool { return getKey(a) == getKey(b) })
}
