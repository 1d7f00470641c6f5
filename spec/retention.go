package spec

import (
	"context"
	"time"
)

// Retention deletes data permanently; a store never deletes anything automatically. Each call
// is atomic at any size. Deleted data cannot be read or exported, and its ids can be reused.
type Retention interface {
	// TruncateBefore deletes a long-lived stream's chunks below the offset before, which may be up
	// to [MaxCount]+1, and returns their count. The stream stores the highest min(before,
	// NextOffset) as its floor, and ignores writes below it. An ephemeral stream returns
	// [ErrLifecycle]; an unknown one returns 0.
	TruncateBefore(ctx context.Context, stream string, before int64) (int, error)
	// TruncateTurnsBefore is TruncateBefore for turns, with a separate floor that is at most the
	// highest sequence ever recorded plus 1.
	TruncateTurnsBefore(ctx context.Context, stream string, before int64) (int, error)
	// DeleteStream removes a stream of either lifecycle, with its chunks and turns.
	DeleteStream(ctx context.Context, stream string) error
	// Sweep removes the streams that were completed strictly before now minus
	// the retention, and returns their ids, sorted.
	Sweep(ctx context.Context, sweep Sweep) ([]string, error)
	// EphemeralRetention returns the retention that Sweep applies.
	EphemeralRetention() time.Duration
	// PurgeThreads removes stale threads with their messages and tool calls. Their runs and usage are kept.
	PurgeThreads(ctx context.Context, purge Purge) (Removed, error)
	// EraseActor removes an actor's threads (deleted ones too) with their messages and tool calls,
	// and the runs, usage, telemetry and streams whose ActorRef is the actor.
	EraseActor(ctx context.Context, erasure Erasure) (Removed, error)
}

// Sweep is the argument of [Retention.Sweep].
type Sweep struct {
	Now    time.Time `json:"now,omitzero"`    // the store's clock if unset
	DryRun bool      `json:"dryRun,omitzero"` // return the result, but remove nothing
}

// Purge selects the threads that were soft-deleted strictly before a time, and
// the undeleted transient ones with no active run and an UpdatedAt before it.
type Purge struct {
	Before time.Time `json:"before"`          // required
	DryRun bool      `json:"dryRun,omitzero"` // return the result, but remove nothing
}

// Erasure is the argument of [Retention.EraseActor].
type Erasure struct {
	ActorRef string `json:"actorRef"`
	DryRun   bool   `json:"dryRun,omitzero"` // return the result, but remove nothing
}

// Removed counts what a purge or an erasure removed.
type Removed struct {
	Threads    int64 `json:"threads"`
	Messages   int64 `json:"messages"`
	Runs       int64 `json:"runs"`
	UsageRows  int64 `json:"usageRows"`
	GenuiCalls int64 `json:"genuiCalls"`
	Streams    int64 `json:"streams"`
}
