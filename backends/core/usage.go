package core

import (
	"context"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (s *store) RecordUsage(ctx context.Context, input spec.UsageInput) error {
	c := s.newCall("RecordUsage", input.ActorRef)
	ids := c.checkOrGenerateID(input.ID)
	c.checkUsage(&input)
	c.addPrefetchKey(usageDays.Table, newDayKey(&input, s.getCurrentTime())...)
	c.addPrefetchKey(ranks.Table, getRankStripe(input.RunID))
	return c.executeChange(ctx, func(t *txn.Tx) error {
		usage := &usageRow{UsageInput: input, CreatedAt: s.getCurrentTime()}
		usage.ID = checkGeneratedID(t, ids.getPrimaryID())
		if (input.ID != "" || !ids.isUnique()) && usageRows.HasRecord(t, driver.String(usage.ActorRef), driver.String(usage.ID)) {
			if input.ID == "" {
				return newExistsError("usage")
			}
			return nil
		}
		usage.Rank = allocateRank(t, usage.RunID)
		insertUsage(t, usage)
		return nil
	})
}

// insertUsage stores a row whose id is unused, and adds it to its daily totals.
func insertUsage(t *txn.Tx, usage *usageRow) {
	usageRows.InsertRecord(t, usage)
	day := usageDays.GetRecord(t, newDayKey(&usage.UsageInput, usage.CreatedAt)...)
	if day == nil {
		day = new(usage.newEmptyDay())
	}
	day.Totals = day.Plus(spec.SumUsage(usage.UsageInput))
	usageDays.PutRecord(t, day)
}

func (s *store) QuotaToday(ctx context.Context, actorRef string, day spec.Day) (int64, error) {
	days, err := s.readDailyUsage(ctx, "QuotaToday", actorRef, day, day)
	return sumDays(days).UsedTokens, err
}

func (s *store) UsageBetween(ctx context.Context, actorRef string, from, to spec.Day) (spec.Totals, error) {
	days, err := s.readDailyUsage(ctx, "UsageBetween", actorRef, from, to)
	return sumDays(days), err
}

func (s *store) UsageByDay(ctx context.Context, actorRef string, from, to spec.Day) ([]spec.DailyUsage, error) {
	return s.readDailyUsage(ctx, "UsageByDay", actorRef, from, to)
}

func (s *store) readDailyUsage(ctx context.Context, op, actorRef string, from, to spec.Day) ([]spec.DailyUsage, error) {
	c := s.newCallWithID(op, "actorRef", actorRef)
	c.checkCondition(from.Valid() && to.Valid(), "a day", "must be a date written YYYY-MM-DD")
	return c.executeRead(ctx, func(t *txn.Tx) ([]spec.DailyUsage, error) {
		if from > to {
			return nil, nil
		}
		// Both bounds are exclusive: no model id is empty, and no day sorts between to and to+"+".
		r := usageDays.SelectRange(driver.String(actorRef))
		r.Above, r.Below = driver.Key{driver.String(string(from)), driver.String("")}, driver.Key{driver.String(string(to) + "+")}
		return usageDays.ListRecords(t, r, func(d *usageDay) spec.DailyUsage {
			return spec.DailyUsage{Day: spec.Day(d.Day), ModelID: d.ModelID, Totals: d.Totals}
		}), nil
	})
}

func sumDays(days []spec.DailyUsage) (sum spec.Totals) {
	for _, day := range days {
		sum = sum.Plus(day.Totals)
	}
	return sum
}
