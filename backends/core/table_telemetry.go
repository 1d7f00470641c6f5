package core

import (
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	genuiCalls = declareTable[genuiRow](declaration{id: 8, name: "genui_calls", keyID: 29, key: "run_id tool_call_id", ownerIndex: "by_actor"})
	_          = genuiCalls.DeclareIndex(30, "by_actor", "actor_ref run_id tool_call_id")
)

type genuiRow struct{ spec.GenuiRecord }

func (g *genuiRow) BindColumns(c *row.Columns) {
	c.BindID("run_id", &g.RunID)
	c.BindID("tool_call_id", &g.ToolCallID)
	c.BindCount("rank", &g.Rank)
	c.BindID("thread_id", &g.ThreadID)
	c.BindID("actor_ref", &g.ActorRef)
	c.BindTime("created_at", &g.CreatedAt)
	c.BindOptionalText("agent_name", &g.AgentName)
	c.BindCount("step", &g.Step)
	c.BindText("tool_name", &g.ToolName)
	c.BindText("channel", &g.Channel)
	c.BindEnum("mode", &g.Mode)
	c.BindID("model_id", &g.ModelID)
	c.BindCount("attempt", &g.Attempt)
	c.BindEnum("outcome", &g.Outcome)
	c.BindEnum("validity", &g.Validity)
	c.BindOptionalText("error_category", &g.ErrorCategory)
	c.BindOptionalText("error_message", &g.ErrorMessage)
	c.BindCount("input_tokens", &g.InputTokens)
	c.BindCount("output_tokens", &g.OutputTokens)
	c.BindOptionalCount("cost_nano_usd", &g.Cost)
	c.BindOptionalEnum("cost_source", &g.CostSource)
	c.BindOptionalCount("first_frame_ms", &g.FirstFrameMs)
	c.BindOptionalCount("complete_frame_ms", &g.CompleteFrameMs)
	c.BindCount("payload_bytes", &g.PayloadBytes)
	c.BindJSON("payload", &g.Payload)
	txn.BindLock(c)
}

func (g *genuiRow) exportRecords(emit func(spec.Record)) { emit(spec.Record{Genui: &g.GenuiRecord}) }

func (g *genuiRow) loadRecord(source *spec.Record) bool {
	return copyIfSet(&g.GenuiRecord, source.Genui)
}

func (g *genuiRow) getSortKey() sortKey { return sortKey{id: g.RunID, secondID: g.ToolCallID} }

func (g *genuiRow) validateRecord(c *validator) {
	c.checkGenuiCall(&g.GenuiCall)
	c.checkRequiredTime("createdAt", &g.CreatedAt)
	c.checkCount("rank", int64(g.Rank))
	c.checkSize(spec.SizeOf(g.GenuiCall))
}

func (g *genuiRow) appendImportReads(refs []driver.Ref) []driver.Ref {
	return append(refs, newRef(ranks.Table, getRankStripe(g.RunID)))
}

func (*genuiRow) importRecords(im *importer) {
	for _, g := range im.takeRecords[*genuiRow]() {
		genuiCalls.InsertRecord(im.Tx, g)
		reserveRank(im.Tx, g.RunID, g.Rank)
	}
}
