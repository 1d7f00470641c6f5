package model

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agentstore/agentstore/spec"
)

func (s *Store) TruncateBefore(ctx context.Context, streamID string, before int64) (int, error) {
	return s.truncateStream(ctx, "TruncateBefore", streamID, before, func(stream *spec.StreamRecord) int {
		stream.ChunkFloor = max(stream.ChunkFloor, min(before, stream.NextOffset))
		return deleteRows(s.chunks, func(c spec.ChunkRecord) bool { return c.Stream == streamID && c.Offset < before })
	})
}

func (s *Store) TruncateTurnsBefore(ctx context.Context, streamID string, before int64) (int, error) {
	return s.truncateStream(ctx, "TruncateTurnsBefore", streamID, before, func(stream *spec.StreamRecord) int {
		stream.TurnFloor = max(stream.TurnFloor, min(before, stream.NextSequence))
		return deleteRows(s.turns, func(t spec.TurnRecord) bool { return t.Stream == streamID && t.Sequence < before })
	})
}

func (s *Store) truncateStream(ctx context.Context, op, streamID string, before int64, deleteEntries func(*spec.StreamRecord) int) (int, error) {
	return executeQuery(ctx, s, callInfo{op, streamID, spec.RuleFloor}, cmp.Or(validateID(streamID), validateOffsetBound(before)), func() (int, error) {
		stream, ok := s.streams[streamID]
		if !ok {
			return 0, nil
		}
		if stream.Lifecycle == spec.Ephemeral {
			return 0, spec.ErrLifecycle
		}
		deletedCount := deleteEntries(&stream)
		s.streams[streamID] = stream
		return deletedCount, nil
	})
}

func (s *Store) DeleteStream(ctx context.Context, streamID string) error {
	return executeCommand(ctx, s, callInfo{"DeleteStream", streamID, spec.RuleDeleteStream}, validateID(streamID), func() error {
		removed := s.removeStreams(func(stream spec.StreamRecord) bool { return stream.ID == streamID })
		return checkFound(len(removed) > 0)
	})
}

// getRemovalTarget returns the tables to remove from, which are a copy for a dry run.
func (s *Store) getRemovalTarget(dryRun bool) *tables {
	if dryRun {
		s.recordRule(spec.RuleDryRun)
		return s.cloneTables()
	}
	return s.tables
}

func (s *Store) Sweep(ctx context.Context, sweep spec.Sweep) ([]string, error) {
	return executeQuery(ctx, s, callInfo{"Sweep", "", spec.RuleSweep}, normalizeArgument(&sweep), func() ([]string, error) {
		cutoff := s.defaultToNow(sweep.Now).Add(-s.config.Retention)
		return s.getRemovalTarget(sweep.DryRun).removeStreams(func(stream spec.StreamRecord) bool {
			return stream.Status == spec.StreamCompleted && stream.CompletedAt.Before(cutoff)
		}), nil
	})
}

func (s *Store) EphemeralRetention() time.Duration { return s.config.Retention }

func (s *Store) PurgeThreads(ctx context.Context, purge spec.Purge) (spec.Removed, error) {
	return executeQuery(ctx, s, callInfo{"PurgeThreads", "", spec.RulePurge}, normalizeArgument(&purge), func() (spec.Removed, error) {
		return s.getRemovalTarget(purge.DryRun).removeThreads(func(t spec.ThreadRecord) bool {
			if !t.DeletedAt.IsZero() {
				return t.DeletedAt.Before(purge.Before)
			}
			return t.Transient && t.ActiveRunID == "" && t.UpdatedAt.Before(purge.Before)
		}), nil
	})
}

func (s *Store) EraseActor(ctx context.Context, erasure spec.Erasure) (spec.Removed, error) {
	return executeQuery(ctx, s, callInfo{"EraseActor", erasure.ActorRef, spec.RuleErase}, normalizeArgument(&erasure), func() (spec.Removed, error) {
		return s.getRemovalTarget(erasure.DryRun).removeByOwner(func(owner string) bool { return owner == erasure.ActorRef }), nil
	})
}

func (d *tables) removeByOwner(shouldRemove func(owner string) bool) spec.Removed {
	removed := d.removeThreads(func(t spec.ThreadRecord) bool { return shouldRemove(t.Actor.ID) })
	removed.Runs = int64(deleteRows(d.runs, func(r spec.RunRecord) bool { return shouldRemove(r.ActorRef) }))
	removed.UsageRows = int64(deleteRows(d.usage, func(u spec.UsageRecord) bool { return shouldRemove(u.ActorRef) }))
	removed.GenuiCalls = int64(deleteRows(d.genui, func(g spec.GenuiRecord) bool { return shouldRemove(g.ActorRef) }))
	removed.Streams = int64(len(d.removeStreams(func(s spec.StreamRecord) bool { return shouldRemove(s.ActorRef) })))
	return removed
}

func (d *tables) removeThreads(shouldRemove func(spec.ThreadRecord) bool) (removed spec.Removed) {
	for threadID, thread := range d.threads {
		if shouldRemove(thread) {
			delete(d.threads, threadID)
			removed.Threads++
			removed.Messages += int64(d.removeMessages(threadID, 0))
		}
	}
	return removed
}

func (d *tables) removeStreams(shouldRemove func(spec.StreamRecord) bool) (removed []string) {
	for _, streamID := range slices.Sorted(maps.Keys(d.streams)) {
		if shouldRemove(d.streams[streamID]) {
			delete(d.streams, streamID)
			removed = append(removed, streamID)
		}
	}
	deleteRows(d.chunks, func(c spec.ChunkRecord) bool { return !hasKey(d.streams, c.Stream) })
	deleteRows(d.turns, func(t spec.TurnRecord) bool { return !hasKey(d.streams, t.Stream) })
	return removed
}
