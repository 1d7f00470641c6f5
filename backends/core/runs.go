package core

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func newRun(start spec.RunStart, startedAt time.Time) spec.Run {
	return spec.Run{
		RunID: start.RunID, ThreadID: start.ThreadID, ActorRef: start.Actor.ID, TenantRef: start.Actor.TenantRef,
		AgentName: start.AgentName, ParentRunID: start.ParentRunID, Durable: start.Durable,
		Status: spec.RunRunning, StartedAt: startedAt,
	}
}

func endRun(r *spec.Run, end spec.RunEnd) {
	r.Status, r.FinishedAt, r.ErrorCode = end.Status, end.FinishedAt, end.ErrorCode
	r.StepCount, r.InputTokens, r.OutputTokens, r.Cost = end.StepCount, end.InputTokens, end.OutputTokens, end.Cost
	if end.Status == spec.RunFailed {
		r.Error = end.Error
	}
	if end.Status == spec.RunCompleted {
		r.TTFTMs, r.ModelID = end.TTFTMs, end.ModelID
	}
}

func (s *store) RecordRunStart(ctx context.Context, start spec.RunStart) error {
	c := s.newCall("RecordRunStart", start.RunID)
	c.checkRunStart(start)
	c.addPrefetchKey(runs.Table, driver.String(start.RunID))
	return c.executeChange(ctx, func(t *txn.Tx) error {
		switch existing := runs.GetRecord(t, driver.String(start.RunID)); {
		case existing == nil:
			runs.InsertRecord(t, &runRow{Run: newRun(start, s.getCurrentTime()), Rank: allocateRank(t, start.ParentRunID)})
		case existing.ThreadID != start.ThreadID || existing.ActorRef != start.Actor.ID:
			return newExistsError("run")
		}
		return nil
	})
}

func (s *store) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	c := s.newCall("RecordRunEnd", end.RunID)
	if c.checkRunEnd(&end); end.FinishedAt.IsZero() {
		end.FinishedAt = s.getCurrentTime()
	}
	c.addPrefetchKey(runs.Table, driver.String(end.RunID))
	return c.executeWrite(ctx, func(t *txn.Tx) (bool, error) {
		r := runs.GetRecord(t, driver.String(end.RunID))
		if r == nil || r.Status.Terminal() {
			return false, nil
		}
		endRun(&r.Run, end)
		runs.PutRecord(t, r)
		return true, checkRecordSize(spec.SizeOf(r.Run))
	})
}

// readRun executes a read of a run that must exist.
func (s *store) readRun[T any](ctx context.Context, op, runID string, body func(*txn.Tx, spec.Run) T) (T, error) {
	c := s.newCallWithID(op, "runId", runID)
	return c.executeRead(ctx, func(t *txn.Tx) (zero T, _ error) {
		r := runs.GetRecord(t, driver.String(runID))
		if r == nil {
			return zero, newNotFoundError("run")
		}
		return body(t, r.Run), nil
	})
}

func (s *store) GetRun(ctx context.Context, runID string) (spec.Run, error) {
	return s.readRun(ctx, "GetRun", runID, func(_ *txn.Tx, r spec.Run) spec.Run { return r })
}

func (s *store) GetRunActorRef(ctx context.Context, runID string) (string, error) {
	return s.readRun(ctx, "GetRunActorRef", runID, func(_ *txn.Tx, r spec.Run) string { return r.ActorRef })
}

func (s *store) RunDetail(ctx context.Context, runID string) (spec.RunDetail, error) {
	return s.readRun(ctx, "RunDetail", runID, func(t *txn.Tx, r spec.Run) spec.RunDetail {
		id, getThread := driver.String(runID), newLiveThreadCache(t)
		calls := toolCalls.ListRecords(t, callsByRun.SelectRange(id), copyRecord)
		calls = slices.DeleteFunc(calls, func(toolCall *toolCallRow) bool { return getThread(toolCall.ThreadID) == nil })
		slices.SortFunc(calls, (*toolCallRow).compareCreation)
		telemetry := genuiCalls.ListRecords(t, genuiCalls.SelectRange(id), copyRecord)
		slices.SortStableFunc(telemetry, func(a, b *genuiRow) int { return cmp.Compare(a.Rank, b.Rank) })
		return spec.RunDetail{
			Run:        r,
			Messages:   listRunMessages(t, runID, getThread),
			ToolCalls:  mapSlice(calls, func(toolCall *toolCallRow) spec.ToolCall { return toolCall.ToolCall }),
			Usage:      usageRows.ListRecords(t, usageByRun.SelectRange(id), func(u *usageRow) spec.UsageRow { return u.UsageRow }),
			GenuiCalls: mapSlice(telemetry, func(g *genuiRow) spec.GenuiRow { return g.GenuiRow }),
			Children:   runs.ListRecords(t, runsByParent.SelectRange(id), func(child *runRow) spec.Run { return child.Run }),
		}
	})
}

func listRunMessages(t *txn.Tx, runID string, getThread func(string) *threadRow) []spec.Message {
	type timedMessage struct {
		spec.Message
		sortTime time.Time
	}
	var merged []timedMessage
	for rest := messages.ListRecords(t, messagesByRun.SelectRange(driver.String(runID)), copyRecord); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].ThreadID == rest[0].ThreadID {
			n++
		}
		if thread := getThread(rest[0].ThreadID); thread != nil {
			threadMessages := mapSlice(rest[:n], func(m *messageRow) spec.Message { return m.Message })
			attachApprovals(t, thread, rest[0].Position, rest[n-1].Position+1, threadMessages)
			var sortTime time.Time
			for _, m := range threadMessages {
				sortTime = getLaterTime(sortTime, m.CreatedAt)
				merged = append(merged, timedMessage{m, sortTime})
			}
		}
		rest = rest[n:]
	}
	slices.SortStableFunc(merged, func(a, b timedMessage) int { return a.sortTime.Compare(b.sortTime) })
	return mapSlice(merged, func(m timedMessage) spec.Message { return m.Message })
}

func (s *store) PageRuns(ctx context.Context, filter spec.RunFilter, page spec.PageRequest) (spec.Page[spec.Run], error) {
	c := s.newCall("PageRuns", cmp.Or(filter.ThreadID, filter.ActorRef))
	c.checkCondition(filter != spec.RunFilter{}, "one of actorRef, threadId and status", "must be set")
	c.checkOptionalID("actorRef", filter.ActorRef)
	c.checkOptionalID("threadId", filter.ThreadID)
	c.checkOptionalEnum("status", filter.Status)
	p := c.checkPageRequest(spec.ListOfRuns, page)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Page[spec.Run], error) {
		return readPage(t, runs, selectRunRange(filter).ReverseOrder(), p, func(r *runRow) (spec.Run, bool) {
			return r.Run, cmp.Or(filter.ActorRef, r.ActorRef) == r.ActorRef
		}), nil
	})
}

// selectRunRange returns the narrowest range for filter. If filter has both a thread
// and an actor, the range ignores the actor.
func selectRunRange(filter spec.RunFilter) txn.Range {
	threadID, actor, status := driver.String(filter.ThreadID), driver.String(filter.ActorRef), driver.String(string(filter.Status))
	switch {
	case filter.ThreadID != "" && filter.Status != "":
		return runsByThreadStatus.SelectRange(threadID, status)
	case filter.ThreadID != "":
		return runsByThread.SelectRange(threadID)
	case filter.ActorRef != "" && filter.Status != "":
		return runsByActorStatus.SelectRange(actor, status)
	case filter.ActorRef != "":
		return runsByActor.SelectRange(actor)
	}
	return runsByStatus.SelectRange(status)
}

func copyRecord[R any](source *R) *R { return new(*source) }
