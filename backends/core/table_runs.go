package core

import (
	"reflect"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	runs               = declareTable[runRow](declaration{id: 5, name: "runs", keyID: 18, key: "id", ownerIndex: "by_owner"})
	_                  = runs.DeclareIndex(19, "by_owner", "actor_ref id")
	runsByActor        = runs.DeclareIndex(20, "by_actor", "actor_ref started_at id")
	runsByThread       = runs.DeclareIndex(21, "by_thread", "thread_id started_at id")
	runsByStatus       = runs.DeclareIndex(22, "by_status", "status started_at id")
	runsByActorStatus  = runs.DeclareIndex(23, "by_actor_status", "actor_ref status started_at id")
	runsByThreadStatus = runs.DeclareIndex(24, "by_thread_status", "thread_id status started_at id")
	runsByParent       = runs.DeclareIndex(25, "by_parent", "parent_run_id rank id", "parent_run_id")
)

type runRow struct{ spec.RunRecord }

func (r *runRow) BindColumns(c *row.Columns) {
	c.BindID("id", &r.RunID)
	c.BindID("thread_id", &r.ThreadID)
	c.BindID("actor_ref", &r.ActorRef)
	c.BindOptionalID("tenant_ref", &r.TenantRef)
	c.BindOptionalText("agent_name", &r.AgentName)
	c.BindOptionalID("parent_run_id", &r.ParentRunID)
	c.BindCount("rank", &r.Rank)
	c.BindBool("durable", &r.Durable)
	c.BindEnum("status", &r.Status)
	c.BindTime("started_at", &r.StartedAt)
	c.BindOptionalTime("finished_at", &r.FinishedAt)
	c.BindOptionalCount("step_count", &r.StepCount)
	c.BindOptionalCount("input_tokens", &r.InputTokens)
	c.BindOptionalCount("output_tokens", &r.OutputTokens)
	c.BindOptionalCount("cost_nano_usd", &r.Cost)
	c.BindOptionalCount("ttft_ms", &r.TTFTMs)
	c.BindOptionalID("model_id", &r.ModelID)
	c.BindOptionalText("error_code", &r.ErrorCode)
	c.BindOptionalText("error", &r.Error)
	txn.BindLock(c)
}

func (r *runRow) exportRecords(emit func(spec.Record)) { emit(spec.Record{Run: &r.RunRecord}) }

func (r *runRow) loadRecord(source *spec.Record) bool { return copyIfSet(&r.RunRecord, source.Run) }

func (r *runRow) getSortKey() sortKey { return sortKey{id: r.RunID} }

// validateRecord rebuilds the run from its start and its end, and compares the two.
func (r *runRow) validateRecord(c *validator) {
	c.checkCount("rank", int64(r.Rank))
	c.checkRequiredTime("startedAt", &r.StartedAt)
	c.checkTime("finishedAt", &r.FinishedAt)
	start := spec.RunStart{
		RunID: r.RunID, ThreadID: r.ThreadID, Actor: spec.Actor{ID: r.ActorRef, TenantRef: r.TenantRef},
		AgentName: r.AgentName, ParentRunID: r.ParentRunID, Durable: r.Durable,
	}
	c.checkRunStart(start)
	rebuilt := newRun(start, r.StartedAt)
	if r.Status != spec.RunRunning {
		end := spec.RunEnd{
			RunID: r.RunID, Status: r.Status, FinishedAt: r.FinishedAt, StepCount: r.StepCount,
			InputTokens: r.InputTokens, OutputTokens: r.OutputTokens, Cost: r.Cost,
			Error: r.Error, ErrorCode: r.ErrorCode, TTFTMs: r.TTFTMs, ModelID: r.ModelID,
		}
		c.checkRunEnd(&end)
		c.checkRequiredTime("finishedAt", &end.FinishedAt)
		endRun(&rebuilt, end)
	}
	c.checkCondition(reflect.DeepEqual(rebuilt, r.Run), "a run", "has a field that its status does not allow")
	r.Run = rebuilt
	c.checkSize(spec.SizeOf(r.Run))
}

func (r *runRow) appendImportReads(refs []driver.Ref) []driver.Ref {
	return append(refs, newRef(ranks.Table, getRankStripe(r.ParentRunID)))
}

func (*runRow) importRecords(im *importer) {
	for _, r := range im.takeRecords[*runRow]() {
		runs.InsertRecord(im.Tx, r)
		reserveRank(im.Tx, r.ParentRunID, r.Rank)
	}
}
