package model

import (
	"cmp"
	"context"
	"math"

	"github.com/agentstore/agentstore/spec"
)

func (s *Store) RecordUsage(ctx context.Context, input spec.UsageInput) error {
	return executeCommand(ctx, s, callInfo{"RecordUsage", input.ID, spec.RuleUsageTotals}, normalizeArgument(&input), func() (err error) {
		exists := func(usageID string) bool { return hasKey(s.usage, compositeKey{input.ActorRef, usageID}) }
		if exists(input.ID) {
			s.recordRule(spec.RuleUsageRetry)
			return nil
		}
		if input.ID, err = s.resolveNewID(input.ID, exists); err != nil {
			return err
		}
		row := spec.UsageRow{UsageInput: input, CreatedAt: s.getNow()}
		s.usage[compositeKey{input.ActorRef, input.ID}] = spec.UsageRecord{UsageRow: row, Rank: s.allocateRank()}
		return nil
	})
}

func validateDayRange(actorRef string, from, to spec.Day) error {
	return cmp.Or(validateID(actorRef), checkValid(from.Valid() && to.Valid()))
}

func (s *Store) QuotaToday(ctx context.Context, actorRef string, day spec.Day) (int64, error) {
	return executeQuery(ctx, s, callInfo{"QuotaToday", actorRef, spec.RuleUsageTotals}, validateDayRange(actorRef, day, day), func() (int64, error) {
		return sumUsageRows(s.listUsage(actorRef, day, day)).UsedTokens, nil
	})
}

func (s *Store) UsageBetween(ctx context.Context, actorRef string, from, to spec.Day) (spec.Totals, error) {
	return executeQuery(ctx, s, callInfo{"UsageBetween", actorRef, spec.RuleUsageTotals}, validateDayRange(actorRef, from, to), func() (spec.Totals, error) {
		return sumUsageRows(s.listUsage(actorRef, from, to)), nil
	})
}

func (s *Store) UsageByDay(ctx context.Context, actorRef string, from, to spec.Day) ([]spec.DailyUsage, error) {
	return executeQuery(ctx, s, callInfo{"UsageByDay", actorRef, spec.RuleUsageByDay}, validateDayRange(actorRef, from, to), func() ([]spec.DailyUsage, error) {
		var report []spec.DailyUsage
		for rows := s.listUsage(actorRef, from, to); len(rows) > 0; {
			n := 1
			for n < len(rows) && compareDayAndModel(rows[0], rows[n]) == 0 {
				n++
			}
			report = append(report, spec.DailyUsage{Day: spec.DayOf(rows[0].CreatedAt), ModelID: rows[0].ModelID, Totals: sumUsageRows(rows[:n])})
			rows = rows[n:]
		}
		return report, nil
	})
}

func (s *Store) listUsage(actorRef string, from, to spec.Day) []spec.UsageRecord {
	return selectRows(s.usage, func(u spec.UsageRecord) bool {
		day := spec.DayOf(u.CreatedAt)
		return u.ActorRef == actorRef && from <= day && day <= to
	}, compareDayAndModel)
}

func compareDayAndModel(a, b spec.UsageRecord) int {
	return cmp.Or(cmp.Compare(spec.DayOf(a.CreatedAt), spec.DayOf(b.CreatedAt)), cmp.Compare(a.ModelID, b.ModelID))
}

// sumUsageRows does not call [spec.SumUsage], so that a bug there is detected.
func sumUsageRows(rows []spec.UsageRecord) (sum spec.Totals) {
	for _, row := range rows {
		sum.UsedTokens += min(row.Usage.InputTokens+row.Usage.OutputTokens, math.MaxInt64-sum.UsedTokens)
		if row.Cost == nil {
			continue
		}
		sum.Cost += min(*row.Cost, math.MaxInt64-sum.Cost)
		if row.CostSource == spec.CostEstimate {
			sum.EstimatedCost += min(*row.Cost, math.MaxInt64-sum.EstimatedCost)
		}
	}
	return sum
}
