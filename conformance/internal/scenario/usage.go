package scenario

import (
	"math"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var usageScenarios = []scenario{
	{"totals-by-utc-day", spec.RuleUsageTotals, func(f *fixture) {
		const midnight = 15 * hour
		f.setTime(midnight - 1)
		f.RunCalls(applyChange(newPricedUsage("a", "small", 10, spec.Dollar/10), func(c *script.RecordUsage) {
			c.Usage.OutputTokens, c.Usage.CacheReadTokens, c.Usage.Cost = 5, new(int64(4)), new(spec.Dollar)
		}), applyChange(build.NewUsage("unpriced", 1), func(c *script.RecordUsage) { c.Purpose = spec.PurposeTitle }))
		f.setTime(midnight)
		f.RunCalls(applyChange(newPricedUsage("b", "small", 100, spec.Dollar/5), func(c *script.RecordUsage) { c.CostSource = spec.CostEstimate }))
		f.ExpectResult(script.QuotaToday{ActorRef: ana.ID, Day: build.Today}, script.Quota{UsedTokens: 16})
		f.ExpectResult(script.QuotaToday{ActorRef: ana.ID, Day: "2027-01-03"}, script.Quota{UsedTokens: 100})
		f.ExpectResult(newUsageQuery(build.Today, "2027-01-03"), spec.Totals{UsedTokens: 116, Cost: 300_000_000, EstimatedCost: 200_000_000})
		f.ExpectResult(newUsageQuery("2027-01-03", build.Today), spec.Totals{})
	}},
	{"totals-saturate", spec.RuleUsageTotals, func(f *fixture) {
		f.Recording = false
		const rowCount = math.MaxInt64 / int(spec.MaxCost)
		newMaxUsage := func(i int) script.RecordUsage {
			return newPricedUsage(formatID("u", i), "small", spec.MaxCount, spec.MaxCost)
		}
		f.RunCalls(script.Import{Records: makeSlice(rowCount, func(i int) spec.Record {
			row := spec.UsageRow{UsageInput: applyChange(newMaxUsage(i).UsageInput, func(u *spec.UsageInput) { u.RunID = "" }), CreatedAt: getTime(0)}
			return spec.Record{Usage: &spec.UsageRecord{UsageRow: row}}
		})})
		f.ExpectResult(newUsageQuery(build.Today, build.Today), spec.Totals{UsedTokens: math.MaxInt64, Cost: spec.Cost(rowCount) * spec.MaxCost})
		f.RunCalls(newMaxUsage(rowCount))
		f.setTime(day)
		f.RunCalls(newMaxUsage(rowCount + 1))
		f.ExpectResult(newUsageQuery(build.Today, "2027-01-03"), spec.Totals{UsedTokens: math.MaxInt64, Cost: math.MaxInt64})
	}},
	{"usage-sent-twice", spec.RuleUsageRetry, func(f *fixture) {
		f.RunCalls(build.NewUsage("u", 1), build.NewUsage("", 10), build.NewUsage("", 100),
			applyChange(build.NewUsage("u", 7), func(c *script.RecordUsage) { c.ActorRef = bob.ID }))
		f.setTime(day)
		f.expectUnchanged(func() { f.RunCalls(build.NewUsage("u", 1000)) })
		f.ExpectResult(newUsageQuery(build.Today, "2027-12-31"), spec.Totals{UsedTokens: 111})
		f.ExpectResult(script.QuotaToday{ActorRef: bob.ID, Day: build.Today}, script.Quota{UsedTokens: 7})
	}},
	{"usage-by-day-and-model", spec.RuleUsageByDay, func(f *fixture) {
		f.RunCalls(newPricedUsage("a", "small", 1, 1), newPricedUsage("b", "big", 2, 2), newPricedUsage("c", "small", 4, 4))
		f.setTime(-day)
		f.RunCalls(build.NewUsage("nothing", 0))
		f.setTime(day)
		f.RunCalls(build.NewUsage("outside", 8))
		f.ExpectResult(script.UsageByDay{ActorRef: ana.ID, FromDay: "2026-12-01", ToDay: build.Today}, []spec.DailyUsage{
			{Day: "2027-01-01", ModelID: "small"},
			{Day: build.Today, ModelID: "big", UsedTokens: 2, Cost: 2},
			{Day: build.Today, ModelID: "small", UsedTokens: 5, Cost: 5},
		})
	}},
}

func newPricedUsage(id, model string, tokens int64, cost spec.Cost) script.RecordUsage {
	return applyChange(build.NewUsage(id, tokens), func(c *script.RecordUsage) { c.ModelID, c.Cost = model, &cost })
}

func newUsageQuery(from, to spec.Day) script.Call {
	return script.UsageBetween{ActorRef: ana.ID, FromDay: from, ToDay: to}
}
