package core

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	threads            = declareTable[threadRow](declaration{id: 0, name: "threads", keyID: 1, key: "id", ownerIndex: "by_actor"})
	threadsByUpdate    = threads.DeclareIndex(2, "by_update", "actor_ref updated_at id", "listed")
	_                  = threads.DeclareIndex(3, "by_actor", "actor_ref id")
	threadsByRun       = threads.DeclareIndex(4, "by_run", "active_run_id id", "active_run_id")
	threadsByStaleTime = threads.DeclareIndex(5, "by_staling", "stale_at id", "stale_at")
)

// A threadRow also stores summaries that would otherwise need a scan of its children.
type threadRow struct {
	spec.ThreadRecord
	MessageCount           int64
	FirstAssistantPosition *int64
	HasApprovals           bool // whether any of its tool calls ever had an approver
	IsStaged               bool // whether it is a fork that is still being copied
}

func (thread *threadRow) BindColumns(c *row.Columns) {
	c.BindID("id", &thread.ID)
	c.BindID("actor_ref", &thread.Actor.ID)
	c.BindOptionalID("tenant_ref", &thread.Actor.TenantRef)
	c.BindText("title", &thread.Title)
	c.BindBool("transient", &thread.Transient)
	c.BindTime("created_at", &thread.CreatedAt)
	c.BindTime("updated_at", &thread.UpdatedAt)
	c.BindOptionalTime("deleted_at", &thread.DeletedAt)
	c.BindOptionalText("persona", &thread.Persona)
	c.BindOptionalText("model", &thread.Model)
	c.BindOptionalText("default_agent", &thread.DefaultAgent)
	c.BindOptionalID("active_run_id", &thread.ActiveRunID)
	c.BindOptionalText("preview", &thread.LastMessagePreview)
	c.BindCount("messages", &thread.MessageCount)
	c.BindCount("next_message", &thread.NextMessage)
	c.BindOptionalCount("first_answer", &thread.FirstAssistantPosition)
	c.BindCount("next_call", &thread.NextToolCall)
	c.BindOptionalTime("last_call_at", &thread.LastToolCallAt)
	c.BindBool("has_approvals", &thread.HasApprovals)
	c.BindBool("staged", &thread.IsStaged)
	c.BindIndexFlag("listed", thread.isLive() && !thread.Transient)
	staleTime := thread.getStaleTime()
	c.BindOptionalTime("stale_at", &staleTime)
	c.BindJSON("metadata", &thread.Metadata)
	txn.BindLock(c)
}

func (thread *threadRow) isLive() bool {
	return thread != nil && thread.DeletedAt.IsZero() && !thread.IsStaged
}

// getStaleTime returns the time that a purge compares, or zero if no purge selects the thread.
func (thread *threadRow) getStaleTime() time.Time {
	if thread.isLive() && thread.Transient && thread.ActiveRunID == "" {
		return thread.UpdatedAt
	}
	return thread.DeletedAt
}

// countMessage updates the thread's summaries for a new last message.
func (thread *threadRow) countMessage(last *messageRow) {
	thread.MessageCount++
	thread.NextMessage = max(thread.NextMessage, last.Position+1)
	thread.LastMessagePreview = newPreview(last.Content)
	if thread.FirstAssistantPosition == nil && last.Role == spec.RoleAssistant {
		thread.FirstAssistantPosition = new(last.Position)
	}
}

func (thread *threadRow) exportRecords(emit func(spec.Record)) {
	exported := thread.ThreadRecord
	exported.LastMessagePreview = ""
	emit(spec.Record{Thread: &exported})
}

func (thread *threadRow) loadRecord(source *spec.Record) bool {
	return copyIfSet(&thread.ThreadRecord, source.Thread)
}

func (thread *threadRow) getSortKey() sortKey { return sortKey{id: thread.ID} }

func (thread *threadRow) validateRecord(c *validator) {
	c.checkID("id", thread.ID)
	c.checkActor(thread.Actor)
	c.checkOptionalID("activeRunId", thread.ActiveRunID)
	c.checkJSON("metadata", &thread.Metadata)
	c.checkRequiredTime("createdAt", &thread.CreatedAt)
	c.checkRequiredTime("updatedAt", &thread.UpdatedAt)
	c.checkTime("deletedAt", &thread.DeletedAt)
	c.checkTime("lastToolCallAt", &thread.LastToolCallAt)
	c.checkCount("nextMessage", thread.NextMessage)
	c.checkCount("nextToolCall", thread.NextToolCall)
	c.checkCondition(!thread.UpdatedAt.Before(thread.CreatedAt), "updatedAt", "must not precede createdAt")
	c.checkCondition(thread.LastMessagePreview == "" || thread.MessageCount > 0, "lastMessagePreview", "must be empty")
	c.checkSize(spec.SizeOf(thread.Thread))
}

func (thread *threadRow) selectChildren(child *driver.Table) childRange {
	r := newChildRange(child, thread.ID)
	r.isEmpty = child == messages.Table && thread.NextMessage == 0 || child == toolCalls.Table && thread.NextToolCall == 0
	return r
}

func (thread *threadRow) newAudit(c *validator, t *txn.Tx) audit {
	return &threadAudit{validator: c, tx: t, thread: thread, callTimes: make(map[int64]time.Time)}
}

type threadAudit struct {
	*validator
	tx        *txn.Tx
	thread    *threadRow
	counted   threadRow           // the summaries of the messages so far
	callTimes map[int64]time.Time // by position
}

func (a *threadAudit) checkRecord(child record) {
	switch child := child.(type) {
	case *messageRow:
		a.checkCondition(child.Position < a.thread.NextMessage, "a message's position", "must be less than its thread's nextMessage")
		a.counted.countMessage(child)
	case *toolCallRow:
		a.checkCondition(child.Position < a.thread.NextToolCall && !child.CreatedAt.After(a.thread.LastToolCallAt),
			"a tool call", "must lie within its thread's nextToolCall and lastToolCallAt")
		a.checkCondition(a.callTimes[child.Position].IsZero(), "a tool call's position", "is repeated")
		if a.callTimes[child.Position] = child.CreatedAt; a.tx != nil {
			position, err := findMessagePosition(a.tx, a.thread, child.MessageID)
			a.checkCondition(err == nil && position == child.MessagePosition, "a tool call's message", "is missing")
			a.checkCondition(child.Requester == a.thread.Actor.ID && (a.thread.HasApprovals || child.Approver == ""),
				"a tool call's requester or approver", "contradicts its thread")
		}
	}
}

func (a *threadAudit) checkTotals() {
	thread := a.thread
	times := mapSlice(slices.Sorted(maps.Keys(a.callTimes)), func(position int64) time.Time { return a.callTimes[position] })
	if !slices.IsSortedFunc(times, time.Time.Compare) {
		a.rejectField(fmt.Sprintf("thread %q", thread.ID), "has tool calls whose createdAt decreases with their position")
	}
	if a.tx != nil {
		a.checkCondition(!thread.IsStaged, "the thread", "is a staged fork that no job is copying")
		a.checkCondition(a.counted.MessageCount == thread.MessageCount && a.counted.LastMessagePreview == thread.LastMessagePreview &&
			isEqualCount(a.counted.FirstAssistantPosition, thread.FirstAssistantPosition),
			"the thread's counters or preview", "do not match its messages")
	}
}
