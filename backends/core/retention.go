package core

import (
	"context"
	"slices"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	deleteStreamJob = newRemovalKind("delete_stream", false, func(j *job.Job) []txn.Range {
		return []txn.Range{streams.SelectRange(driver.String(j.Subject))}
	})
	sweepJob = newRemovalKind("sweep", true, func(j *job.Job) []txn.Range {
		return []txn.Range{streamsByCompletion.SelectRange().SetEnd(j.Bound + row.MinMillis)}
	})
	purgeJob = newRemovalKind("purge", true, func(j *job.Job) []txn.Range {
		return []txn.Range{threadsByStaleTime.SelectRange().SetEnd(j.Bound + row.MinMillis)}
	})
	eraseJob = newRemovalKind("erase", true, func(j *job.Job) []txn.Range { return selectActorRoots(j.Subject) })
)

// newTimeBound converts a time to a Job.Bound, which must not be negative.
func newTimeBound(t time.Time) int64 { return max(t.UnixMilli()-row.MinMillis, 0) }

type removalResult struct {
	spec.Removed
	listsStreams bool
	streamIDs    []string
}

// countRow adds a selected root row to the result.
func (r *removalResult) countRow(t *txn.Tx, table *driver.Table, stored driver.Row) {
	switch table {
	case threads.Table:
		if thread := threads.DecodeRow(t, stored); thread != nil && !thread.IsStaged {
			r.Threads++
			r.Messages += thread.MessageCount
		}
	case runs.Table:
		r.Runs++
	case usageRows.Table:
		r.UsageRows++
	case genuiCalls.Table:
		r.GenuiCalls++
	case streams.Table:
		if r.Streams++; r.listsStreams {
			r.streamIDs = append(r.streamIDs, stored[0].Str())
		}
	}
}

func (s *store) DeleteStream(ctx context.Context, streamID string) error {
	c := s.newCallWithID("DeleteStream", "stream", streamID)
	j := job.Job{Phase: job.Preparing, Subject: streamID}
	_, err := c.executeJob(ctx, deleteStreamJob, j, removalResult{}, func(step *job.Step, _ *removalResult) error {
		if !streams.HasRecord(step.Tx, driver.String(streamID)) {
			return errStreamNotFound
		}
		return nil
	})
	return err
}

func (s *store) EphemeralRetention() time.Duration { return s.config.Retention }

func (s *store) Sweep(ctx context.Context, sweep spec.Sweep) ([]string, error) {
	c := s.newCall("Sweep", "")
	if c.checkTime("now", &sweep.Now); sweep.Now.IsZero() {
		sweep.Now = s.getCurrentTime()
	}
	result, err := c.executeRemoval(ctx, sweepJob, job.Job{Bound: newTimeBound(sweep.Now.Add(-s.config.Retention))}, sweep.DryRun)
	slices.Sort(result.streamIDs)
	return result.streamIDs, err
}

func (s *store) PurgeThreads(ctx context.Context, purge spec.Purge) (spec.Removed, error) {
	c := s.newCall("PurgeThreads", "")
	c.checkRequiredTime("before", &purge.Before)
	result, err := c.executeRemoval(ctx, purgeJob, job.Job{Bound: newTimeBound(purge.Before)}, purge.DryRun)
	return result.Removed, err
}

func (s *store) EraseActor(ctx context.Context, erasure spec.Erasure) (spec.Removed, error) {
	c := s.newCallWithID("EraseActor", "actorRef", erasure.ActorRef)
	result, err := c.executeRemoval(ctx, eraseJob, job.Job{Subject: erasure.ActorRef}, erasure.DryRun)
	return result.Removed, err
}

func (c *call) executeRemoval(ctx context.Context, kind *job.Kind[removalResult], j job.Job, isDryRun bool) (removalResult, error) {
	empty := removalResult{listsStreams: kind == sweepJob}
	if !isDryRun {
		j.Phase = job.Preparing
		return c.executeJob(ctx, kind, j, empty, func(*job.Step, *removalResult) error { return nil })
	}
	return c.executeRead(ctx, func(t *txn.Tx) (removalResult, error) {
		result := empty
		for _, r := range kind.SelectRanges(&j) {
			for stored := range t.IterateRows(r, txn.PageRows) {
				result.countRow(t, r.Index.Table, stored)
			}
		}
		return result, nil
	})
}
