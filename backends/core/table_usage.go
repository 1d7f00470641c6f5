package core

import (
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	usageRows  = declareTable[usageRow](declaration{id: 6, name: "usage", keyID: 26, key: "actor_ref id", ownerIndex: "key"})
	usageByRun = usageRows.DeclareIndex(27, "by_run", "run_id rank actor_ref id", "run_id")

	usageDays = declareTable[usageDay](declaration{
		id: 7, name: "usage_days", keyID: 28, key: "actor_ref day model_id", ownerIndex: "key", isDerived: true,
	})
)

type usageRow struct{ spec.UsageRecord }

func (u *usageRow) BindColumns(c *row.Columns) {
	c.BindID("actor_ref", &u.ActorRef)
	c.BindID("id", &u.ID)
	c.BindID("thread_id", &u.ThreadID)
	c.BindOptionalID("message_id", &u.MessageID)
	c.BindOptionalID("run_id", &u.RunID)
	c.BindCount("rank", &u.Rank)
	c.BindID("model_id", &u.ModelID)
	c.BindEnum("purpose", &u.Purpose)
	c.BindTime("created_at", &u.CreatedAt)
	c.BindCount("input_tokens", &u.Usage.InputTokens)
	c.BindCount("output_tokens", &u.Usage.OutputTokens)
	c.BindOptionalCount("cache_write_tokens", &u.Usage.CacheWriteTokens)
	c.BindOptionalCount("cache_read_tokens", &u.Usage.CacheReadTokens)
	c.BindOptionalCount("reasoning_tokens", &u.Usage.ReasoningTokens)
	c.BindOptionalCount("usage_cost_nano_usd", &u.Usage.Cost)
	c.BindOptionalCount("cost_nano_usd", &u.Cost)
	c.BindOptionalEnum("cost_source", &u.CostSource)
	txn.BindLock(c)
}

// A usageDay is the running total of an actor's rows for one day and model.
type usageDay struct {
	ActorRef string
	Day      string
	ModelID  string
	spec.Totals
}

func (d *usageDay) BindColumns(c *row.Columns) {
	c.BindID("actor_ref", &d.ActorRef)
	c.BindID("day", &d.Day)
	c.BindID("model_id", &d.ModelID)
	c.BindCount("used_tokens", &d.UsedTokens)
	c.BindCount("cost_nano_usd", &d.Cost)
	c.BindCount("estimated_nano_usd", &d.EstimatedCost)
	txn.BindLock(c)
}

func newDayKey(input *spec.UsageInput, at time.Time) driver.Key {
	return driver.Key{driver.String(input.ActorRef), driver.String(string(spec.DayOf(at))), driver.String(input.ModelID)}
}

// newEmptyDay returns the usageDay that u is counted in, with zero totals.
func (u *usageRow) newEmptyDay() usageDay {
	return usageDay{ActorRef: u.ActorRef, Day: string(spec.DayOf(u.CreatedAt)), ModelID: u.ModelID}
}

func (u *usageRow) exportRecords(emit func(spec.Record)) { emit(spec.Record{Usage: &u.UsageRecord}) }

func (u *usageRow) loadRecord(source *spec.Record) bool {
	return copyIfSet(&u.UsageRecord, source.Usage)
}

func (u *usageRow) getSortKey() sortKey { return sortKey{id: u.ActorRef, secondID: u.ID} }

func (u *usageRow) validateRecord(c *validator) {
	c.checkID("id", u.ID)
	c.checkUsage(&u.UsageInput)
	c.checkRequiredTime("createdAt", &u.CreatedAt)
	c.checkCount("rank", int64(u.Rank))
}

func (u *usageRow) appendImportReads(refs []driver.Ref) []driver.Ref {
	return append(refs, newRef(usageDays.Table, newDayKey(&u.UsageInput, u.CreatedAt)...), newRef(ranks.Table, getRankStripe(u.RunID)))
}

func (*usageRow) importRecords(im *importer) {
	for _, u := range im.takeRecords[*usageRow]() {
		insertUsage(im.Tx, u)
		reserveRank(im.Tx, u.RunID, u.Rank)
	}
}

func (*usageRow) newTableAudit(v *verifier) audit {
	return &usageAudit{verifier: v, totals: make(map[usageDay]spec.Totals)}
}

// A usageAudit sums the rows of one actor at a time, and compares usageDays with the sums.
type usageAudit struct {
	*verifier
	actorRef string
	totals   map[usageDay]spec.Totals // by the key columns
}

func (a *usageAudit) checkRecord(r record) {
	u := r.(*usageRow)
	if u.ActorRef != a.actorRef {
		a.checkTotals()
		a.actorRef = u.ActorRef
	}
	day := u.newEmptyDay()
	a.totals[day] = a.totals[day].Plus(spec.SumUsage(u.UsageInput))
}

func (a *usageAudit) checkTotals() {
	var expected []driver.Row
	for day, totals := range a.totals {
		day.Totals = totals
		expected = append(expected, usageDays.EncodeRecord(a.Tx, &day))
	}
	a.runCheck(usageDays.Table, nil, func() { a.expectRows(usageDays.Table, expected) })
	a.totals = make(map[usageDay]spec.Totals)
}
