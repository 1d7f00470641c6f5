package core

import (
	"strings"

	"github.com/agentstore/agentstore/spec"
)

// These methods validate the records that callers write. Import and Verify use them too.

func (c *validator) checkMessage(m *spec.MessageInput) {
	c.checkEnum("role", m.Role)
	c.checkOptionalID("runId", m.RunID)
	c.checkTime("sentAt", &m.SentAt)
	c.checkOptionalCount("reasoningMs", &m.ReasoningMs)
	cloneList(&m.ToolCalls, c.checkToolRequest)
	cloneList(&m.ToolResults, c.checkToolResult)
	cloneList(&m.Attachments, func(a *spec.Attachment) { c.checkID("attachments.mediaId", a.MediaID) })
	cloneList(&m.FollowUps, func(*string) {})
	cloneList(&m.UI, c.checkUIComponent)
	if clonePointer(&m.Usage) {
		c.checkTokenUsage(m.Usage)
	}
	c.checkJSON("actionProposalOutcome", &m.ActionProposalOutcome)
	c.checkSize(spec.SizeOf(*m))
}

func (c *validator) checkToolRequest(r *spec.ToolRequest) {
	c.checkID("toolCalls.id", r.ID)
	c.checkOptionalID("toolCalls.parentId", r.ParentID)
	c.checkJSON("toolCalls.input", &r.Input)
	c.checkJSON("toolCalls.actionApproval", &r.ActionApproval)
	c.checkJSON("toolCalls.preflight", &r.Preflight)
	c.checkJSON("toolCalls.prepared", &r.Prepared)
}

func (c *validator) checkToolResult(r *spec.ToolResult) {
	c.checkID("toolResults.id", r.ID)
	c.checkJSON("toolResults.output", &r.Output)
}

func (c *validator) checkUIComponent(u *spec.UIComponent) {
	c.checkID("ui.id", u.ID)
	c.checkOptionalID("ui.toolCallId", u.ToolCallID)
	c.checkOptionalCount("ui.version", &u.Version)
	c.checkJSON("ui.props", &u.Props)
	c.checkJSON("ui.componentVersions", &u.ComponentVersions)
}

func (c *validator) checkFeedback(f **spec.Feedback) {
	if clonePointer(f) {
		c.checkEnum("feedback.value", (*f).Value)
		c.checkTime("feedback.updatedAt", &(*f).UpdatedAt)
	}
}

func (c *validator) checkTokenUsage(u *spec.TokenUsage) {
	c.checkCount("usage.inputTokens", u.InputTokens)
	c.checkCount("usage.outputTokens", u.OutputTokens)
	c.checkOptionalCount("usage.cacheWriteTokens", &u.CacheWriteTokens)
	c.checkOptionalCount("usage.cacheReadTokens", &u.CacheReadTokens)
	c.checkOptionalCount("usage.reasoningTokens", &u.ReasoningTokens)
	c.checkCost("usage.costUsd", &u.Cost)
}

func (c *validator) checkToolCallStart(start *spec.ToolCallStart) {
	c.checkID("toolCallId", start.ToolCallID)
	c.checkID("messageId", start.MessageID)
	c.checkEnum("toolType", start.ToolType)
	c.checkJSON("input", &start.Input)
	c.checkEnum("status", start.Status)
	c.checkOptionalID("runId", start.RunID)
	c.checkOptionalID("approver", start.Approver)
	c.checkTime("expiresAt", &start.ExpiresAt)
	clonePointer(&start.Confirmation)
	c.checkOptionalID("proposalId", start.ProposalID)
	c.checkSize(spec.SizeOf(*start))
}

func (c *validator) checkToolCallUpdate(update *spec.ToolCallUpdate) {
	c.checkScope(update.Scope)
	c.checkEnum("status", update.Status)
	c.checkOptionalEnum("ifStatus", update.IfStatus)
	c.checkOptionalID("updateId", update.UpdateID)
	c.checkJSON("output", &update.Output)
	c.checkOptionalCount("executionMs", &update.ExecutionMs)
	c.checkOptionalID("executedByRef", update.ExecutedByRef)
	clonePointer(&update.Remember)
	c.checkSize(spec.SizeOf(*update))
}

func (c *validator) checkScope(scope spec.Scope) {
	c.checkExactlyOne("messageId, runId, threadId and everywhere",
		scope.MessageID != "", scope.RunID != "", scope.ThreadID != "", scope.Everywhere)
	c.checkOptionalID("messageId", scope.MessageID)
	c.checkOptionalID("runId", scope.RunID)
	c.checkOptionalID("threadId", scope.ThreadID)
}

func (c *validator) checkRunStart(start spec.RunStart) {
	c.checkID("runId", start.RunID)
	c.checkID("threadId", start.ThreadID)
	c.checkActor(start.Actor)
	c.checkOptionalID("parentRunId", start.ParentRunID)
	c.checkSize(spec.SizeOf(start))
}

func (c *validator) checkRunEnd(end *spec.RunEnd) {
	c.checkID("runId", end.RunID)
	c.checkCondition(end.Status.Terminal(), "status", "must be completed, failed or cancelled")
	c.checkTime("finishedAt", &end.FinishedAt)
	c.checkOptionalCount("stepCount", &end.StepCount)
	c.checkOptionalCount("inputTokens", &end.InputTokens)
	c.checkOptionalCount("outputTokens", &end.OutputTokens)
	c.checkCost("costUsd", &end.Cost)
	c.checkOptionalCount("ttftMs", &end.TTFTMs)
	c.checkOptionalID("modelId", end.ModelID)
	c.checkSize(spec.SizeOf(*end))
}

func (c *validator) checkUsage(u *spec.UsageInput) {
	c.checkID("threadId", u.ThreadID)
	c.checkID("actorRef", u.ActorRef)
	c.checkOptionalID("messageId", u.MessageID)
	c.checkOptionalID("runId", u.RunID)
	c.checkID("modelId", u.ModelID)
	c.checkEnum("purpose", u.Purpose)
	c.checkTokenUsage(&u.Usage)
	c.checkCost("costUsd", &u.Cost)
	c.checkOptionalEnum("costSource", u.CostSource)
}

func (c *validator) checkGenuiCall(g *spec.GenuiCall) {
	c.checkID("toolCallId", g.ToolCallID)
	c.checkID("runId", g.RunID)
	c.checkID("threadId", g.ThreadID)
	c.checkID("actorRef", g.ActorRef)
	c.checkCount("step", g.Step)
	c.checkEnum("mode", g.Mode)
	c.checkID("modelId", g.ModelID)
	c.checkCount("attempt", g.Attempt)
	c.checkEnum("outcome", g.Outcome)
	c.checkEnum("validity", g.Validity)
	c.checkCount("inputTokens", g.InputTokens)
	c.checkCount("outputTokens", g.OutputTokens)
	c.checkCost("costUsd", &g.Cost)
	c.checkOptionalEnum("costSource", g.CostSource)
	c.checkOptionalCount("firstFrameMs", &g.FirstFrameMs)
	c.checkOptionalCount("completeFrameMs", &g.CompleteFrameMs)
	c.checkCount("payloadBytes", g.PayloadBytes)
	c.checkJSON("payload", &g.Payload)
}

func (c *validator) checkChunk(chunk *spec.Chunk) { c.checkCount("offset", chunk.Offset) }

func (c *validator) checkTurn(t *spec.Turn) {
	c.checkCount("sequence", t.Sequence)
	c.checkCount("loopIteration", t.LoopIteration)
	c.checkEnum("role", t.Role)
	cloneList(&t.Content, c.checkContentBlock)
	cloneList(&t.ToolCalls, func(call *spec.TurnToolCall) {
		c.checkID("toolCalls.toolCallId", call.ToolCallID)
		c.checkOptionalID("toolCalls.elementId", call.ElementID)
		c.checkJSON("toolCalls.arguments", &call.Arguments)
		c.checkCondition(strings.HasPrefix(string(call.Arguments), "{"), "toolCalls.arguments", "must be a JSON object")
	})
	if clonePointer(&t.Metrics) {
		c.checkCount("metrics.inputTokens", t.Metrics.InputTokens)
		c.checkCount("metrics.outputTokens", t.Metrics.OutputTokens)
		c.checkCount("metrics.reasoningTokenCount", t.Metrics.ReasoningTokenCount)
		c.checkCount("metrics.cacheCreationTokenCount", t.Metrics.CacheCreationTokenCount)
		c.checkCount("metrics.cacheReadTokenCount", t.Metrics.CacheReadTokenCount)
		c.checkCount("metrics.durationMs", t.Metrics.DurationMs)
	}
	c.checkTime("producedAt", &t.ProducedAt)
}

func (c *validator) checkContentBlock(b *spec.Block) {
	c.checkEnum("content.contentType", b.ContentType)
	c.checkJSON("content.object", &b.Object)
	hasText, hasDocument := clonePointer(&b.Text), clonePointer(&b.DocumentReference)
	c.checkCondition(hasText == (b.ContentType == spec.ContentText) &&
		hasDocument == (b.ContentType == spec.ContentDocument) &&
		(b.Object != "") == (b.ContentType == spec.ContentObject),
		"a content block", "must have exactly the payload field that its contentType specifies")
}
