// Package wide has a Go benchmark for every operation of spec.Store, on every
// backend and at any store size. Given several sizes, it finally prints the slowdown
// of each operation on the largest store relative to the smallest:
//
//	make bench-wide BACKENDS=sqlite MESSAGES='100000 1000000'
//
// A benchmark is named Store/BACKEND/KIND/OPERATION/MESSAGES. KIND is read, write,
// special (cases with a slow setup) or whole (operations that scan the entire
// store). BENCH='//(read|write)' selects only the fast kinds.
package wide
