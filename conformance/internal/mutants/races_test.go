package mutants

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

// These mutants are correct as long as calls are not concurrent.
var raceMutants = []mutant{
	newMutant[checksThenClaims](spec.RuleOneActiveRun).setTrigger(triggerRace),
	newMutant[checksThenClears](spec.RuleOneActiveRun).setTrigger(triggerRace),
	newMutant[checksThenEnds](spec.RuleRunFirstTerminalWins).setTrigger(triggerRace),
	newMutant[checksThenUpdatesToolCall](spec.RuleCallUpdate).setTrigger(triggerRace),
	newMutant[checksThenOpens](spec.RuleLinearizable).setTrigger(triggerRace),
	newMutant[countsThenTruncates](spec.RuleFloor).setTrigger(triggerRace),
	newMutant[overwritesAllThreadFields](spec.RuleLinearizable).setTrigger(triggerRace),
	newMutant[completesBeforeStoring](spec.RuleFlush).setTrigger(triggerRace),
	newMutant[readsNextOffsetThenChunks](spec.RuleStreamCounters).setTrigger(triggerRace),
	newMutant[selectsThenSweeps](spec.RuleSweep).setTrigger(triggerRace),
	newMutant[countsThenErases](spec.RuleErase).setTrigger(triggerRace),
	newMutant[truncatesInBatches](spec.RuleLargeChanges).setTrigger(triggerRace),
	newMutant[exportsStreamsLater](spec.RuleExport).setTrigger(triggerRace),
	newSQLiteMutant[locksOnlyItsOwnHandle](spec.RuleOneActiveRun).setTrigger(triggerRace),
}

type checksThenClaims struct{ *baseStore }

func (s checksThenClaims) ClaimActiveStream(ctx context.Context, threadID, runID, replacing string) (bool, error) {
	thread, err := s.GetThread(ctx, threadID)
	if err != nil || thread.ActiveRunID != "" || !spec.ValidID(runID) || replacing != "" {
		return s.Store.ClaimActiveStream(ctx, threadID, runID, replacing)
	}
	simulateRoundTrip()
	return true, s.SetActiveStream(ctx, threadID, runID)
}

type checksThenClears struct{ *baseStore }

func (s checksThenClears) ClearActiveStream(ctx context.Context, threadID, runID string) (bool, error) {
	thread, err := s.GetThread(ctx, threadID)
	if err != nil || runID == "" || thread.ActiveRunID != runID {
		return s.Store.ClearActiveStream(ctx, threadID, runID)
	}
	simulateRoundTrip()
	return true, s.SetActiveStream(ctx, threadID, "")
}

type checksThenEnds struct{ *baseStore }

func (s checksThenEnds) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	run, _ := s.GetRun(ctx, end.RunID)
	simulateRoundTrip()
	_, err := s.Store.RecordRunEnd(ctx, end)
	return err == nil && run.Status == spec.RunRunning, err
}

type checksThenUpdatesToolCall struct{ *baseStore }

func (s checksThenUpdatesToolCall) UpdateToolCall(ctx context.Context, update spec.ToolCallUpdate) (bool, error) {
	if state, err := s.ToolCallApproval(ctx, update.ToolCallID, update.Scope); err == nil && state.Status == update.IfStatus {
		update.IfStatus = ""
		simulateRoundTrip()
	}
	return s.Store.UpdateToolCall(ctx, update)
}

type checksThenOpens struct{ *baseStore }

func (s checksThenOpens) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	if _, err := s.GetStream(ctx, stream.ID); errors.Is(err, spec.ErrNotFound) {
		simulateRoundTrip()
		if _, err := s.GetStream(ctx, stream.ID); err == nil {
			return 0, &spec.Error{Op: "RecordChunks", ID: stream.ID, Err: errors.New("duplicate key")}
		}
	}
	return s.Store.RecordChunks(ctx, stream, chunks)
}

type countsThenTruncates struct{ *baseStore }

func (s countsThenTruncates) TruncateBefore(ctx context.Context, stream string, before int64) (int, error) {
	chunks, _ := s.ReadChunks(ctx, stream)
	simulateRoundTrip()
	_, err := s.Store.TruncateBefore(ctx, stream, before)
	return len(slices.DeleteFunc(chunks, func(c spec.Chunk) bool { return c.Offset >= before })), err
}

type overwritesAllThreadFields struct{ *baseStore }

func (s overwritesAllThreadFields) UpdateThread(ctx context.Context, threadID string, patch spec.ThreadPatch) error {
	thread, _ := s.GetThread(ctx, threadID)
	patch.Title, patch.Model = cmp.Or(patch.Title, &thread.Title), cmp.Or(patch.Model, &thread.Model)
	patch.Persona, patch.DefaultAgent = cmp.Or(patch.Persona, &thread.Persona), cmp.Or(patch.DefaultAgent, &thread.DefaultAgent)
	simulateRoundTrip()
	return s.Store.UpdateThread(ctx, threadID, patch)
}

type completesBeforeStoring struct{ *baseStore }

func (s completesBeforeStoring) Flush(ctx context.Context, stream spec.StreamInput, source spec.TranscriptRing) (int, error) {
	stored, err := s.GetStream(ctx, stream.ID)
	if err != nil || source == nil || stored.Status == spec.StreamCompleted {
		return s.Store.Flush(ctx, stream, source)
	}
	s.state.Store(stream.ID, true)
	defer s.state.Delete(stream.ID)
	simulateRoundTrip()
	return s.Store.Flush(ctx, stream, source)
}

func (s completesBeforeStoring) GetStream(ctx context.Context, stream string) (spec.Stream, error) {
	streamInfo, err := s.Store.GetStream(ctx, stream)
	if flushing, _ := loadState[bool](s.baseStore, stream); flushing && streamInfo.Lifecycle == spec.Ephemeral {
		streamInfo.Status = spec.StreamCompleted
	}
	return streamInfo, err
}

type readsNextOffsetThenChunks struct{ *baseStore }

func (s readsNextOffsetThenChunks) ChunksSince(ctx context.Context, stream string, from int64, limit *int) (spec.Slice, error) {
	streamInfo, _ := s.GetStream(ctx, stream)
	simulateRoundTrip()
	slice, err := s.Store.ChunksSince(ctx, stream, from, limit)
	slice.NextOffset = streamInfo.NextOffset
	return slice, err
}

type selectsThenSweeps struct{ *baseStore }

func (s selectsThenSweeps) Sweep(ctx context.Context, sweep spec.Sweep) ([]string, error) {
	selected, err := s.Store.Sweep(ctx, spec.Sweep{Now: sweep.Now, DryRun: true})
	if err != nil || sweep.DryRun {
		return selected, err
	}
	simulateRoundTrip()
	_, err = s.Store.Sweep(ctx, sweep)
	return selected, err
}

type countsThenErases struct{ *baseStore }

func (s countsThenErases) EraseActor(ctx context.Context, erasure spec.Erasure) (spec.Removed, error) {
	counted, err := s.Store.EraseActor(ctx, spec.Erasure{ActorRef: erasure.ActorRef, DryRun: true})
	if err != nil || erasure.DryRun {
		return counted, err
	}
	simulateRoundTrip()
	_, err = s.Store.EraseActor(ctx, erasure)
	return counted, err
}

type truncatesInBatches struct{ *baseStore }

func (s truncatesInBatches) TruncateFrom(ctx context.Context, threadID, messageID string) error {
	const batchSize = 500
	thread, _ := s.GetThread(ctx, threadID)
	if at := slices.IndexFunc(thread.Messages, func(m spec.Message) bool { return m.ID == messageID }); at >= 0 {
		for end := len(thread.Messages) - batchSize; end > at; end -= batchSize {
			_ = s.Store.TruncateFrom(context.WithoutCancel(ctx), threadID, thread.Messages[end].ID)
			simulateRoundTrip()
		}
	}
	return s.Store.TruncateFrom(ctx, threadID, messageID)
}

type exportsStreamsLater struct{ *baseStore }

func (s exportsStreamsLater) Export(ctx context.Context) iter.Seq2[spec.Record, error] {
	inStream := func(r *spec.Record) bool { return r.Stream != nil || r.Chunk != nil || r.Turn != nil }
	return func(yield func(spec.Record, error) bool) {
		for record, err := range filterItems(s.Store.Export(ctx), func(r *spec.Record) bool { return !inStream(r) }) {
			if !yield(record, err) || err != nil {
				return
			}
		}
		filterItems(s.Store.Export(ctx), inStream)(yield)
	}
}

type locksOnlyItsOwnHandle struct{ *baseStore }

func (s locksOnlyItsOwnHandle) ClaimActiveStream(ctx context.Context, threadID, runID, replacing string) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return checksThenClaims(s).ClaimActiveStream(ctx, threadID, runID, replacing)
}
