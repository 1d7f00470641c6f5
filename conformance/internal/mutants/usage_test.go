package mutants

import (
	"context"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

var usageMutants = []mutant{
	newMutant[sumsCostsAsFloats](spec.RuleUsageTotals),
	newMutant[countsOnlyChat](spec.RuleUsageTotals),
	newMutant[usageIDsAreGlobal](spec.RuleUsageRetry),
	newMutant[reportOmitsLastDay](spec.RuleUsageByDay),
}

type sumsCostsAsFloats struct{ *baseStore }

func (s sumsCostsAsFloats) UsageBetween(ctx context.Context, actorRef string, from, to spec.Day) (spec.Totals, error) {
	totals, err := s.Store.UsageBetween(ctx, actorRef, from, to)
	totals.Cost = spec.Dollars(float64(float32(totals.Cost.Dollars())))
	return totals, err
}

type countsOnlyChat struct{ *baseStore }

func (s countsOnlyChat) RecordUsage(ctx context.Context, input spec.UsageInput) error {
	if input.Purpose.Valid() && input.Purpose != spec.PurposeChat {
		return nil
	}
	return s.Store.RecordUsage(ctx, input)
}

type usageIDsAreGlobal struct{ *baseStore }

func (s usageIDsAreGlobal) RecordUsage(ctx context.Context, input spec.UsageInput) error {
	if owner, ok := loadState[string](s.baseStore, input.ID); ok && input.ID != "" && owner != input.ActorRef {
		return nil
	}
	s.state.Store(input.ID, input.ActorRef)
	return s.Store.RecordUsage(ctx, input)
}

type reportOmitsLastDay struct{ *baseStore }

func (s reportOmitsLastDay) UsageByDay(ctx context.Context, actorRef string, from, to spec.Day) ([]spec.DailyUsage, error) {
	days, err := s.Store.UsageByDay(ctx, actorRef, from, to)
	return slices.DeleteFunc(days, func(day spec.DailyUsage) bool { return day.Day == to && from != to }), err
}
