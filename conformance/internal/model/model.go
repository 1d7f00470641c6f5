// Package model is the reference implementation of the contract: maps of exported records,
// queried by full scans. It shares no code with the core, so their bugs are independent.
package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"
	"uuid"

	"github.com/agentstore/agentstore/spec"
)

// Store is a handle on a model. It is safe for concurrent use.
type Store struct {
	// NonBlocking makes Follow return [ErrWouldBlock] instead of waiting.
	NonBlocking bool
	// OnSuccess, if it is set, receives the method name of each successful call on this handle.
	OnSuccess func(method string)

	mu *sync.Mutex // shared, like the data, by all handles
	*tables
	config       spec.Config
	closed       bool
	appliedRules []spec.Rule
}

var _ spec.Store = (*Store)(nil)

// ErrWouldBlock means that the call would block until another call writes.
var ErrWouldBlock = errors.New("the call would wait for a writer")

// tables contains records that are replaced, never modified, so clones can share them.
type tables struct {
	threads  map[string]spec.ThreadRecord
	messages map[string]spec.MessageRecord
	calls    map[compositeKey]spec.ToolCallRecord // by message and call
	runs     map[string]spec.RunRecord
	usage    map[compositeKey]spec.UsageRecord // by actor and id
	genui    map[compositeKey]spec.GenuiRecord // by run and call
	streams  map[string]spec.StreamRecord
	chunks   map[positionKey]spec.ChunkRecord
	turns    map[positionKey]spec.TurnRecord
	lastRank spec.Rank
}

type compositeKey [2]string

type positionKey struct {
	parentID string
	position int64
}

// New returns an empty model with the default options.
func New() *Store {
	return &Store{mu: new(sync.Mutex), tables: new(tables).cloneTables(), config: spec.Config{Now: time.Now, Retention: spec.DefaultRetention}}
}

// Open returns another handle on the same data, even if s is closed.
func (s *Store) Open(options ...spec.Option) (*Store, error) {
	config, err := spec.Configure(options...)
	if err != nil {
		return nil, err
	}
	return &Store{NonBlocking: s.NonBlocking, mu: s.mu, tables: s.tables, config: config}, nil
}

// Clone returns an open, independent copy with the same options.
func (s *Store) Clone() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Store{NonBlocking: s.NonBlocking, mu: new(sync.Mutex), config: s.config, tables: s.cloneTables()}
}

func (d *tables) cloneTables() *tables {
	return &tables{
		threads:  copyTable(d.threads),
		messages: copyTable(d.messages),
		calls:    copyTable(d.calls),
		runs:     copyTable(d.runs),
		usage:    copyTable(d.usage),
		genui:    copyTable(d.genui),
		streams:  copyTable(d.streams),
		chunks:   copyTable(d.chunks),
		turns:    copyTable(d.turns),
		lastRank: d.lastRank,
	}
}

// copyTable is [maps.Clone], except that the copy of a nil map is writable.
func copyTable[K comparable, V any](table map[K]V) map[K]V { return maps.Collect(maps.All(table)) }

// Close implements [spec.Store].
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	return nil
}

// GetAppliedRules returns the rules that determined the result of this handle's last call, the
// most specific first.
func (s *Store) GetAppliedRules() []spec.Rule {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.appliedRules)
}

// recordRule records a rule as more specific than those recorded before it.
func (s *Store) recordRule(rule spec.Rule) {
	others := slices.DeleteFunc(s.appliedRules, func(r spec.Rule) bool { return r == rule })
	s.appliedRules = slices.Insert(others, 0, rule)
}

// callInfo describes a call: its method, the id that it refers to and its general rule.
type callInfo struct {
	op, id string
	rule   spec.Rule
}

// executeQuery checks a call's preconditions in the contract's order and then runs body, which
// must complete its own checks before its first write.
func executeQuery[T any](ctx context.Context, s *Store, call callInfo, argumentErr error, body func() (T, error)) (T, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.appliedRules = []spec.Rule{call.rule}
	var result T
	var err error
	switch {
	case s.closed:
		err = spec.ErrClosed
	case ctx.Err() != nil:
		err = ctx.Err()
	case argumentErr != nil:
		err = argumentErr
	default:
		if result, err = body(); err == nil {
			if s.OnSuccess != nil {
				s.OnSuccess(call.op)
			}
			return copyDeep(result), nil
		}
	}
	if rule, ok := ruleByErrorKind[spec.KindOf(err)]; ok {
		s.recordRule(rule)
	}
	return *new(T), &spec.Error{Op: call.op, ID: call.id, Err: err}
}

var ruleByErrorKind = map[spec.Kind]spec.Rule{
	spec.ErrClosed:    spec.RuleClosed,
	spec.KindCanceled: spec.RuleCancellation,
	spec.KindDeadline: spec.RuleCancellation,
	spec.ErrInvalid:   spec.RuleValidation,
	spec.ErrTooLarge:  spec.RuleLimits,
}

// executeCommand is executeQuery for a call without a result.
func executeCommand(ctx context.Context, s *Store, call callInfo, argumentErr error, body func() error) error {
	_, err := executeQuery(ctx, s, call, argumentErr, func() (struct{}, error) { return struct{}{}, body() })
	return err
}

func (s *Store) getNow() time.Time { return normalizeTime(s.config.Now()) }

func (s *Store) defaultToNow(t time.Time) time.Time {
	if t.IsZero() {
		return s.getNow()
	}
	return t
}

// resolveNewID returns newID, or a generated id if that is empty. It rejects an id that exists.
func (s *Store) resolveNewID(newID string, exists func(string) bool) (string, error) {
	switch {
	case newID != "":
	case s.config.NewID != nil:
		newID = s.config.NewID()
	default:
		newID = uuid.NewV7().String()
	}
	return newID, cmp.Or(validateID(newID), failUnless(!exists(newID), spec.ErrExists))
}

func (s *Store) allocateRank() spec.Rank {
	s.lastRank++
	return s.lastRank
}

func hasKey[K comparable, V any](table map[K]V, key K) bool {
	_, ok := table[key]
	return ok
}

func matchAll[T any](T) bool { return true }

// selectRows returns the rows of a table that match, in order.
func selectRows[K comparable, V any](table map[K]V, match func(V) bool, order func(a, b V) int) (rows []V) {
	for _, row := range table {
		if match(row) {
			rows = append(rows, row)
		}
	}
	slices.SortFunc(rows, order)
	return rows
}

// deleteRows deletes the rows of a table that match, and returns their count.
func deleteRows[K comparable, V any](table map[K]V, match func(V) bool) int {
	before := len(table)
	maps.DeleteFunc(table, func(_ K, row V) bool { return match(row) })
	return before - len(table)
}

func mapSlice[A, B any](items []A, convert func(A) B) (converted []B) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func removeDuplicates(items []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool {
		defer func() { seen[item] = true }()
		return seen[item]
	})
}

func getLaterTime(a, b time.Time) time.Time {
	return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare)
}

func orderBy[T any, K cmp.Ordered](key func(T) K) func(a, b T) int {
	return func(a, b T) int { return cmp.Compare(key(a), key(b)) }
}
