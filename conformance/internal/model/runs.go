package model

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/agentstore/agentstore/spec"
)

var runsByStartTime = pageOrder[spec.RunRecord]{spec.ListOfRuns, func(r spec.RunRecord) spec.Place {
	return spec.Place{Millis: r.StartedAt.UnixMilli(), ID: r.RunID}
}, true}

func toRun(record spec.RunRecord) spec.Run { return record.Run }

func (s *Store) getRun(runID string) (spec.Run, error) {
	return s.runs[runID].Run, checkFound(hasKey(s.runs, runID))
}

func (s *Store) RecordRunStart(ctx context.Context, start spec.RunStart) error {
	return executeCommand(ctx, s, callInfo{"RecordRunStart", start.RunID, spec.RuleRunStart}, normalizeRecord(&start), func() error {
		if run, ok := s.runs[start.RunID]; ok {
			return failUnless(run.ThreadID == start.ThreadID && run.ActorRef == start.Actor.ID, spec.ErrExists)
		}
		s.runs[start.RunID] = spec.RunRecord{
			RunID: start.RunID, ThreadID: start.ThreadID, ActorRef: start.Actor.ID, TenantRef: start.Actor.TenantRef,
			AgentName: start.AgentName, ParentRunID: start.ParentRunID, Durable: start.Durable,
			Status: spec.RunRunning, StartedAt: s.getNow(), Rank: s.allocateRank(),
		}
		return nil
	})
}

func (s *Store) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	return executeQuery(ctx, s, callInfo{"RecordRunEnd", end.RunID, spec.RuleRunEndFields}, normalizeRecord(&end), func() (bool, error) {
		run := s.runs[end.RunID]
		if run.Status != spec.RunRunning {
			s.recordRule(spec.RuleRunFirstTerminalWins)
			return false, nil
		}
		run.Status, run.FinishedAt, run.ErrorCode = end.Status, s.defaultToNow(end.FinishedAt), end.ErrorCode
		run.StepCount, run.InputTokens, run.OutputTokens, run.Cost = end.StepCount, end.InputTokens, end.OutputTokens, end.Cost
		switch end.Status {
		case spec.RunFailed:
			run.Error = end.Error
		case spec.RunCompleted:
			run.TTFTMs, run.ModelID = end.TTFTMs, end.ModelID
		}
		if err := validateSize(run.Run); err != nil {
			return false, err
		}
		s.runs[end.RunID] = run
		return true, nil
	})
}

func (s *Store) GetRun(ctx context.Context, runID string) (spec.Run, error) {
	return executeQuery(ctx, s, callInfo{"GetRun", runID, spec.RuleRunEndFields}, validateID(runID), func() (spec.Run, error) { return s.getRun(runID) })
}

func (s *Store) GetRunActorRef(ctx context.Context, runID string) (string, error) {
	return executeQuery(ctx, s, callInfo{"GetRunActorRef", runID, spec.RuleRunStart}, validateID(runID), func() (string, error) {
		run, err := s.getRun(runID)
		return run.ActorRef, err
	})
}

func (s *Store) RunDetail(ctx context.Context, runID string) (spec.RunDetail, error) {
	return executeQuery(ctx, s, callInfo{"RunDetail", runID, spec.RuleRunDetail}, validateID(runID), func() (spec.RunDetail, error) {
		run, err := s.getRun(runID)
		calls := s.listLiveCalls(func(c spec.ToolCallRecord) bool { return c.RunID == runID })
		return spec.RunDetail{
			Run:        run,
			Messages:   mapSlice(s.listRunMessages(runID), s.toMessage),
			ToolCalls:  mapSlice(calls, func(c spec.ToolCallRecord) spec.ToolCall { return c.ToolCall }),
			Usage:      mapSlice(s.listRunUsage(runID), func(u spec.UsageRecord) spec.UsageRow { return u.UsageRow }),
			GenuiCalls: mapSlice(s.listRunGenuiCalls(runID), func(g spec.GenuiRecord) spec.GenuiRow { return g.GenuiRow }),
			Children:   mapSlice(s.listChildRuns(runID), toRun),
		}, err
	})
}

func (s *Store) listRunMessages(runID string) []spec.MessageRecord {
	messages := selectRows(s.messages, func(m spec.MessageRecord) bool { return m.RunID == runID && s.isLiveThread(m.ThreadID) },
		newMessageOrder(false).compareRows)
	newestInThread, sortTimes := map[string]time.Time{}, map[string]time.Time{}
	for _, m := range messages {
		newestInThread[m.ThreadID] = getLaterTime(newestInThread[m.ThreadID], m.CreatedAt)
		sortTimes[m.ID] = newestInThread[m.ThreadID]
	}
	slices.SortStableFunc(messages, func(a, b spec.MessageRecord) int {
		return cmp.Or(sortTimes[a.ID].Compare(sortTimes[b.ID]), cmp.Compare(a.ThreadID, b.ThreadID))
	})
	return messages
}

func (d *tables) listRunUsage(runID string) []spec.UsageRecord {
	return selectRows(d.usage, func(u spec.UsageRecord) bool { return u.RunID == runID }, orderBy(func(u spec.UsageRecord) spec.Rank { return u.Rank }))
}

func (d *tables) listRunGenuiCalls(runID string) []spec.GenuiRecord {
	return selectRows(d.genui, func(g spec.GenuiRecord) bool { return g.RunID == runID }, orderBy(func(g spec.GenuiRecord) spec.Rank { return g.Rank }))
}

func (d *tables) listChildRuns(runID string) []spec.RunRecord {
	return selectRows(d.runs, func(r spec.RunRecord) bool { return r.ParentRunID == runID }, orderBy(func(r spec.RunRecord) spec.Rank { return r.Rank }))
}

func (s *Store) PageRuns(ctx context.Context, filter spec.RunFilter, page spec.PageRequest) (spec.Page[spec.Run], error) {
	return executeQuery(ctx, s, callInfo{"PageRuns", "", spec.RuleRunList}, cmp.Or(normalizeArgument(&filter), runsByStartTime.validateRequest(page)), func() (spec.Page[spec.Run], error) {
		matches := func(r spec.RunRecord) bool {
			return r.ActorRef == cmp.Or(filter.ActorRef, r.ActorRef) &&
				r.ThreadID == cmp.Or(filter.ThreadID, r.ThreadID) && r.Status == cmp.Or(filter.Status, r.Status)
		}
		return selectPage(s, runsByStartTime, s.runs, matches, page, toRun), nil
	})
}

func (s *Store) RecordGenuiCalls(ctx context.Context, calls []spec.GenuiCall) error {
	return executeCommand(ctx, s, callInfo{"RecordGenuiCalls", "", spec.RuleTelemetry}, normalizeBatch(&calls), func() error {
		now := s.getNow()
		for _, call := range calls {
			row := spec.GenuiRow{GenuiCall: call, CreatedAt: now}
			s.genui[compositeKey{call.RunID, call.ToolCallID}] = spec.GenuiRecord{GenuiRow: row, Rank: s.allocateRank()}
		}
		return nil
	})
}
