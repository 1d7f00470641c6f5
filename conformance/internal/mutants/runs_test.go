package mutants

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

var runMutants = []mutant{
	newMutant[startIgnoresConflicts](spec.RuleRunStart),
	newMutant[lastEndWins](spec.RuleRunFirstTerminalWins),
	newMutant[truncatesLongErrors](spec.RuleRunEndFields),
	newMutant[childrenByID](spec.RuleRunDetail),
	newMutant[filtersByOneField](spec.RuleRunList),
	newMutant[firstMeasurementWins](spec.RuleTelemetry),
}

type startIgnoresConflicts struct{ *baseStore }

func (s startIgnoresConflicts) RecordRunStart(ctx context.Context, start spec.RunStart) error {
	if err := s.Store.RecordRunStart(ctx, start); !errors.Is(err, spec.ErrExists) {
		return err
	}
	return nil
}

type lastEndWins struct{ *baseStore }

func (s lastEndWins) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	settled, err := s.Store.RecordRunEnd(ctx, end)
	if _, lookupErr := s.GetRunActorRef(ctx, end.RunID); err != nil || lookupErr != nil || settled {
		return settled, err
	}
	s.state.Store(end.RunID, end.Status)
	return true, nil
}

func (s lastEndWins) GetRun(ctx context.Context, runID string) (spec.Run, error) {
	run, err := s.Store.GetRun(ctx, runID)
	lastStatus, _ := loadState[spec.RunStatus](s.baseStore, runID)
	run.Status = cmp.Or(lastStatus, run.Status)
	return run, err
}

type truncatesLongErrors struct{ *baseStore }

func (s truncatesLongErrors) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	const maxColumnBytes = 1<<16 - 1
	if spec.SizeOf(end).Fits() {
		end.Error = end.Error[:min(len(end.Error), maxColumnBytes)]
	}
	return s.Store.RecordRunEnd(ctx, end)
}

type childrenByID struct{ *baseStore }

func (s childrenByID) RunDetail(ctx context.Context, runID string) (spec.RunDetail, error) {
	detail, err := s.Store.RunDetail(ctx, runID)
	slices.SortFunc(detail.Children, func(a, b spec.Run) int { return cmp.Compare(a.RunID, b.RunID) })
	return detail, err
}

type filtersByOneField struct{ *baseStore }

func (s filtersByOneField) PageRuns(ctx context.Context, filter spec.RunFilter, page spec.PageRequest) (spec.Page[spec.Run], error) {
	if filter.ActorRef != "" && filter.Status.Valid() {
		filter.Status = ""
	}
	return s.Store.PageRuns(ctx, filter, page)
}

type firstMeasurementWins struct{ *baseStore }

func (s firstMeasurementWins) RecordGenuiCalls(ctx context.Context, calls []spec.GenuiCall) error {
	calls = slices.DeleteFunc(slices.Clone(calls), func(call spec.GenuiCall) bool {
		_, seen := s.state.Swap([2]string{call.RunID, call.ToolCallID}, true)
		return seen
	})
	return s.Store.RecordGenuiCalls(ctx, calls)
}
