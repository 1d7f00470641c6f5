package script

import (
	"cmp"
	"context"
	"math"
	"strconv"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/agentstore/agentstore/spec"
)

// The calls that a [Session] handles itself. [RunCall] ignores them.
type (
	// Reopen closes the store and opens it again, if it is persistent.
	Reopen struct{}
	// Configure changes the settings that are not nil.
	Configure struct {
		EphemeralRetentionMs *int64 `json:"ephemeralRetentionMs,omitzero"`
		// IDPrefix makes generated ids the prefix and a counter, starting at 1.
		IDPrefix *string `json:"idPrefix,omitzero"`
	}
)

func (Reopen) Op() string    { return "reopen" }
func (Configure) Op() string { return "configure" }

func (Reopen) runOn(context.Context, spec.Store) (any, error)    { return nil, nil }
func (Configure) runOn(context.Context, spec.Store) (any, error) { return nil, nil }

// An Opener opens the same store each time it is called.
type Opener func(context.Context, ...spec.Option) (spec.Store, error)

// A Session runs steps on a store whose clock and ids it controls. It is safe for concurrent
// use, though a call that is concurrent with a [Reopen] may return [spec.ErrClosed].
type Session struct {
	opener     Opener
	persistent bool

	store     atomic.Pointer[spec.Store]
	now       atomic.Pointer[time.Time]     // nil selects the system clock
	retention atomic.Pointer[time.Duration] // nil selects the store's retention
	ids       atomic.Pointer[idSequence]    // nil selects UUIDv7
}

type idSequence struct {
	prefix string
	count  atomic.Int64
}

// NewSession opens a store. A persistent one keeps its data when it is closed.
func NewSession(ctx context.Context, open Opener, persistent bool) (*Session, error) {
	s := &Session{opener: open, persistent: persistent}
	if err := s.openStore(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Store returns the handle that was opened last.
func (s *Session) Store() spec.Store { return *s.store.Load() }

// Close closes the store.
func (s *Session) Close() error { return s.Store().Close() }

// Now returns the time of the store's clock.
func (s *Session) Now() time.Time { return *cmp.Or(s.now.Load(), new(time.Now())) }

// Do runs one step.
func (s *Session) Do(ctx context.Context, step Step) Result {
	if !step.At.IsZero() {
		s.now.Store(new(step.At))
	}
	switch c := step.Call.(type) {
	case Reopen:
		return Result{Err: s.reopenStore(ctx)}
	case Configure:
		return Result{Err: s.applyConfiguration(c)}
	case EphemeralRetention:
		if retention := s.retention.Load(); retention != nil {
			return Result{OK: retention.Milliseconds()}
		}
	case Sweep:
		c.Now = s.adjustSweepTime(c.Now, s.Store())
		step.Call = c
	}
	result, err := RunCall(ctx, s.Store(), step.Call)
	if err != nil {
		return Result{Err: err}
	}
	return Result{OK: result}
}

func (s *Session) reopenStore(ctx context.Context) error {
	if !s.persistent {
		return nil
	}
	if err := s.Close(); err != nil {
		return err
	}
	return s.openStore(ctx)
}

func (s *Session) openStore(ctx context.Context) error {
	options := []spec.Option{spec.WithClock(s.Now), spec.WithIDs(s.newID)}
	if retention := s.retention.Load(); retention != nil {
		options = append(options, spec.WithRetention(*retention))
	}
	store, err := s.opener(ctx, options...)
	if err == nil {
		s.store.Store(&store)
	}
	return err
}

func (s *Session) applyConfiguration(c Configure) error {
	const maxRetentionMs = math.MaxInt64 / int64(time.Millisecond)
	if ms := c.EphemeralRetentionMs; ms != nil {
		if *ms < 0 || *ms > maxRetentionMs {
			return newInvalidError(c, "ephemeralRetentionMs is not between 0 and %d", maxRetentionMs)
		}
		s.retention.Store(new(time.Duration(*ms) * time.Millisecond))
	}
	if c.IDPrefix != nil {
		s.ids.Store(&idSequence{prefix: *c.IDPrefix})
	}
	return nil
}

func (s *Session) newID() string {
	if ids := s.ids.Load(); ids != nil {
		return ids.prefix + strconv.FormatInt(ids.count.Add(1), 10)
	}
	return uuid.NewV7().String()
}

// The range of a store's times. The zero time, which precedes it, means unset.
var (
	minTime = time.Time{}.Add(time.Millisecond)
	maxTime = time.Date(10000, time.January, 1, 0, 0, 0, -1, time.UTC)
)

func isStorableTime(t time.Time) bool { return !t.Before(minTime) && !t.After(maxTime) }

// adjustSweepTime shifts the time of a sweep to emulate the configured retention, because a
// store's retention is fixed when it is opened.
func (s *Session) adjustSweepTime(requestedTime time.Time, store spec.Store) time.Time {
	retention := s.retention.Load()
	if retention == nil || *retention == store.EphemeralRetention() {
		return requestedTime
	}
	now := requestedTime
	if now.IsZero() {
		now = s.Now()
	}
	switch shifted := now.Add(store.EphemeralRetention() - *retention); {
	case !isStorableTime(now):
		return requestedTime // the store rejects it
	case shifted.Before(minTime):
		return minTime
	case shifted.After(maxTime):
		return maxTime
	default:
		return shifted
	}
}
