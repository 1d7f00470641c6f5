package core

import (
	"fmt"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	toolCalls = declareTable[toolCallRow](declaration{id: 4, name: "tool_calls", keyID: 10, key: "thread_id message_position id", parent: threads.Table})

	callsByThread     = toolCalls.DeclareIndex(11, "by_thread", "thread_id id position")
	callsByRun        = toolCalls.DeclareIndex(12, "by_run", "run_id id created_at thread_id position", "run_id")
	callsByID         = toolCalls.DeclareIndex(13, "by_id", "id created_at thread_id position")
	callsWithApprover = toolCalls.DeclareIndex(14, "approvals", "thread_id message_position position", "approver")
	callsRemembered   = toolCalls.DeclareIndex(15, "remembered", "thread_id remembered position", "remembered")
	callsByApprover   = toolCalls.DeclareIndex(16, "by_approver", "approver created_at thread_id position", "approver", "waiting")
	callsByRequester  = toolCalls.DeclareIndex(17, "by_requester", "requester created_at thread_id position", "waiting")
)

type toolCallRow struct {
	spec.ToolCallRecord
	MessagePosition int64
	Requester       string
}

func (toolCall *toolCallRow) BindColumns(c *row.Columns) {
	c.BindID("thread_id", &toolCall.ThreadID)
	c.BindCount("message_position", &toolCall.MessagePosition)
	c.BindID("id", &toolCall.ToolCallID)
	c.BindCount("position", &toolCall.Position)
	c.BindID("message_id", &toolCall.MessageID)
	c.BindOptionalID("run_id", &toolCall.RunID)
	c.BindID("requester", &toolCall.Requester)
	c.BindText("tool_name", &toolCall.ToolName)
	c.BindEnum("tool_type", &toolCall.ToolType)
	c.BindEnum("status", &toolCall.Status)
	c.BindTime("created_at", &toolCall.CreatedAt)
	c.BindOptionalID("approver", &toolCall.Approver)
	c.BindOptionalTime("expires_at", &toolCall.ExpiresAt)
	c.BindOptionalID("proposal_id", &toolCall.ProposalID)
	c.BindOptionalID("executed_by_ref", &toolCall.ExecutedByRef)
	c.BindOptionalText("decided_via", &toolCall.DecidedVia)
	c.BindOptionalCount("execution_ms", &toolCall.ExecutionMs)
	c.BindBool("remember", &toolCall.Remember)
	c.BindBool("ran", &toolCall.Ran)
	c.BindOptionalID("last_update_id", &toolCall.LastUpdateID)
	c.BindIndexFlag("waiting", toolCall.Status.Waiting())
	remembered := toolCall.getRememberedDigest()
	c.BindOptionalID("remembered", &remembered)
	c.BindParts(&toolCall.ToolCallStart, bindToolCallParts)
	c.BindJSON("input", &toolCall.Input)
	c.BindJSON("output", &toolCall.Output)
	c.BindOptionalText("error", &toolCall.Error)
}

func (toolCall *toolCallRow) exportRecords(emit func(spec.Record)) {
	emit(spec.Record{ToolCall: &toolCall.ToolCallRecord})
}

func (toolCall *toolCallRow) loadRecord(source *spec.Record) bool {
	return copyIfSet(&toolCall.ToolCallRecord, source.ToolCall)
}

// getSortKey omits the position of the call's message, which importRecords looks up.
func (toolCall *toolCallRow) getSortKey() sortKey {
	return sortKey{id: toolCall.ThreadID, isPartial: true}
}

func (toolCall *toolCallRow) validateRecord(c *validator) {
	c.checkID("threadId", toolCall.ThreadID)
	c.checkCount("position", toolCall.Position)
	c.checkToolCallStart(&toolCall.ToolCallStart)
	c.checkJSON("output", &toolCall.Output)
	c.checkOptionalCount("executionMs", &toolCall.ExecutionMs)
	c.checkOptionalID("executedByRef", toolCall.ExecutedByRef)
	c.checkOptionalID("lastUpdateId", toolCall.LastUpdateID)
	c.checkRequiredTime("createdAt", &toolCall.CreatedAt)
	c.checkCondition(toolCall.Status.Terminal() || toolCall.Ran == toolCall.Status.Running(), "ran", "contradicts the status")
	c.checkSize(spec.SizeOf(toolCall.ToolCall))
}

func (toolCall *toolCallRow) appendImportReads(refs []driver.Ref) []driver.Ref {
	return append(refs, newRef(messageIDs.Table, driver.String(toolCall.MessageID)))
}

func (toolCall *toolCallRow) importRecords(im *importer) {
	thread := getLockedRecord(im.Tx, threads, toolCall.ThreadID)
	for _, toolCall := range im.takeRecords[*toolCallRow]() {
		position, err := findMessagePosition(im.Tx, thread, toolCall.MessageID)
		if err != nil {
			im.SetError(fmt.Errorf("%w: the message of tool call %q is not in its thread", spec.ErrInvalid, toolCall.ToolCallID))
		}
		key := sortKey{id: thread.ID, position: position, secondID: toolCall.ToolCallID}
		if im.lastToolCall.compareTo(key) >= 0 {
			im.SetError(fmt.Errorf("%w: tool call %q is repeated or out of order", spec.ErrInvalid, toolCall.ToolCallID))
		}
		*im.lastToolCall = key
		insertToolCall(im.Tx, thread, position, toolCall.ToolCallRecord)
	}
	threads.PutRecord(im.Tx, thread)
}
