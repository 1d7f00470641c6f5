package mutants

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentstore/agentstore/spec"
)

var retentionMutants = []mutant{
	newMutant[floorIsInclusive](spec.RuleFloor),
	newMutant[sweepsAtTheBoundary](spec.RuleSweep),
	newMutant[sweepsByPrefix](spec.RuleSweep),
	newMutant[deletionLeavesTurns](spec.RuleDeleteStream),
	newMutant[purgesThreadsWithActiveRun](spec.RulePurge),
	newMutant[erasureKeepsUsage](spec.RuleErase),
	newMutant[dryRunPurges](spec.RuleDryRun),
	newMutant[truncatesOnlyFirstBatch](spec.RuleLargeChanges),
}

type floorIsInclusive struct{ *baseStore }

func (s floorIsInclusive) TruncateBefore(ctx context.Context, stream string, before int64) (int, error) {
	if 0 < before && before < spec.MaxCount {
		before++
	}
	return s.Store.TruncateBefore(ctx, stream, before)
}

type sweepsAtTheBoundary struct{ *baseStore }

func (s sweepsAtTheBoundary) Sweep(ctx context.Context, sweep spec.Sweep) ([]string, error) {
	sweep.Now = cmp.Or(sweep.Now, s.config.Now()).Add(time.Millisecond)
	return s.Store.Sweep(ctx, sweep)
}

type sweepsByPrefix struct{ *baseStore }

func (s sweepsByPrefix) Sweep(ctx context.Context, sweep spec.Sweep) ([]string, error) {
	swept, err := s.Store.Sweep(ctx, sweep)
	streams, _ := s.ListStreams(ctx)
	for _, stream := range streams {
		if !sweep.DryRun && slices.ContainsFunc(swept, func(id string) bool { return strings.HasPrefix(stream.ID, id+":") }) {
			_ = s.DeleteStream(ctx, stream.ID)
		}
	}
	return swept, err
}

type deletionLeavesTurns struct{ *baseStore }

func (s deletionLeavesTurns) DeleteStream(ctx context.Context, stream string) error {
	if orphans, _ := s.Store.ReadTurns(ctx, stream); len(orphans) > 0 {
		s.state.Store(stream, orphans)
	}
	return s.Store.DeleteStream(ctx, stream)
}

func (s deletionLeavesTurns) ReadTurns(ctx context.Context, stream string) ([]spec.Turn, error) {
	turns, err := s.Store.ReadTurns(ctx, stream)
	orphans, _ := loadState[[]spec.Turn](s.baseStore, stream)
	return slices.Concat(orphans, turns), err
}

type purgesThreadsWithActiveRun struct{ *baseStore }

func (s purgesThreadsWithActiveRun) PurgeThreads(ctx context.Context, purge spec.Purge) (spec.Removed, error) {
	threads, _ := s.PageAllThreads(ctx, spec.PageRequest{})
	for _, thread := range threads.Items {
		if !purge.DryRun && thread.Transient && thread.UpdatedAt.Before(purge.Before) {
			_ = s.SetActiveStream(ctx, thread.ID, "")
		}
	}
	return s.Store.PurgeThreads(ctx, purge)
}

type erasureKeepsUsage struct{ *baseStore }

func (s erasureKeepsUsage) EraseActor(ctx context.Context, erasure spec.Erasure) (spec.Removed, error) {
	records := s.exportRecords(ctx)
	removed, err := s.Store.EraseActor(ctx, erasure)
	for _, record := range records {
		if record.Usage != nil {
			_ = s.RecordUsage(ctx, record.Usage.UsageInput)
		}
	}
	return removed, err
}

type dryRunPurges struct{ *baseStore }

func (s dryRunPurges) PurgeThreads(ctx context.Context, purge spec.Purge) (spec.Removed, error) {
	purge.DryRun = false
	return s.Store.PurgeThreads(ctx, purge)
}

type truncatesOnlyFirstBatch struct{ *baseStore }

func (s truncatesOnlyFirstBatch) TruncateBefore(ctx context.Context, stream string, before int64) (int, error) {
	if stored, err := s.GetStream(ctx, stream); err == nil && stored.FirstOffset != nil && stored.ChunkCount > 1000 {
		before = min(before, *stored.FirstOffset+1000)
	}
	return s.Store.TruncateBefore(ctx, stream, before)
}
