package core

import (
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/spec"
)

// These functions bind the fields that have no column of their own. The field
// numbers ascend in each function, and are part of the stored format.

func bindMessageParts(m *spec.Message, f *row.Fields) {
	f.BindText(1, &m.Persona)
	f.BindText(2, &m.AgentName)
	f.BindTime(3, &m.SentAt)
	f.BindText(4, &m.Reasoning)
	f.BindOptionalCount(5, &m.ReasoningMs)
	f.BindList(6, &m.ToolCalls, bindToolRequest)
	f.BindList(7, &m.ToolResults, bindToolResult)
	f.BindList(8, &m.Attachments, bindAttachment)
	f.BindList(9, &m.FollowUps, bindWrappedText)
	f.BindList(10, &m.UI, bindUIComponent)
	f.BindOptionalMessage(11, &m.Usage, bindTokenUsage)
	f.BindText(12, &m.ActionProposalOutcome)
	f.BindOptionalMessage(13, &m.Feedback, bindFeedback)
}

func bindToolRequest(r *spec.ToolRequest, f *row.Fields) {
	f.BindText(1, &r.ID)
	f.BindText(2, &r.Name)
	f.BindText(3, &r.Input)
	f.BindText(4, &r.Kind)
	f.BindText(5, &r.ParentID)
	f.BindText(6, &r.ActionApproval)
	f.BindText(7, &r.Preflight)
	f.BindText(8, &r.Prepared)
}

func bindToolResult(r *spec.ToolResult, f *row.Fields) {
	f.BindText(1, &r.ID)
	f.BindText(2, &r.Name)
	f.BindText(3, &r.Output)
	f.BindText(4, &r.Error)
	f.BindBool(5, &r.Denied)
	f.BindBool(6, &r.Expired)
}

func bindAttachment(a *spec.Attachment, f *row.Fields) {
	f.BindText(1, &a.MediaID)
	f.BindText(2, &a.URL)
	f.BindText(3, &a.ContentType)
	f.BindText(4, &a.Name)
}

func bindUIComponent(u *spec.UIComponent, f *row.Fields) {
	f.BindText(1, &u.ID)
	f.BindText(2, &u.Component)
	f.BindText(3, &u.Props)
	f.BindOptionalCount(4, &u.Version)
	f.BindText(5, &u.FallbackText)
	f.BindText(6, &u.ComponentVersions)
	f.BindText(7, &u.ToolCallID)
}

func bindTokenUsage(u *spec.TokenUsage, f *row.Fields) {
	f.BindCount(1, &u.InputTokens)
	f.BindCount(2, &u.OutputTokens)
	f.BindOptionalCount(3, &u.CacheWriteTokens)
	f.BindOptionalCount(4, &u.CacheReadTokens)
	f.BindOptionalCount(5, &u.ReasoningTokens)
	f.BindOptionalCount(6, &u.Cost)
}

func bindFeedback(feedback *spec.Feedback, f *row.Fields) {
	f.BindText(1, &feedback.Value)
	f.CheckDomain(feedback.Value.Valid())
	f.BindText(2, &feedback.Comment)
	f.BindTime(3, &feedback.UpdatedAt)
}

func bindToolCallParts(toolCall *spec.ToolCallStart, f *row.Fields) {
	f.BindOptionalMessage(1, &toolCall.Confirmation, bindConfirmation)
}

func bindConfirmation(c *spec.Confirmation, f *row.Fields) {
	f.BindText(1, &c.Title)
	f.BindText(2, &c.Verb)
	f.BindText(3, &c.Detail)
}

func bindTurnParts(t *spec.Turn, f *row.Fields) {
	f.BindList(1, &t.Content, bindContentBlock)
	f.BindList(2, &t.ToolCalls, bindTurnToolCall)
	f.BindOptionalMessage(3, &t.Metrics, bindTurnMetrics)
}

func bindContentBlock(b *spec.Block, f *row.Fields) {
	f.BindText(1, &b.ContentType)
	f.CheckDomain(b.ContentType.Valid())
	f.BindOptionalMessage(2, &b.Text, bindWrappedText)
	f.BindOptionalMessage(3, &b.DocumentReference, bindWrappedText)
	f.BindText(4, &b.Object)
}

func bindTurnToolCall(c *spec.TurnToolCall, f *row.Fields) {
	f.BindText(1, &c.ToolCallID)
	f.BindText(2, &c.ToolName)
	f.BindText(3, &c.ElementID)
	f.BindText(4, &c.Arguments)
}

func bindTurnMetrics(m *spec.TurnMetrics, f *row.Fields) {
	f.BindCount(1, &m.InputTokens)
	f.BindCount(2, &m.OutputTokens)
	f.BindCount(3, &m.ReasoningTokenCount)
	f.BindCount(4, &m.CacheCreationTokenCount)
	f.BindCount(5, &m.CacheReadTokenCount)
	f.BindCount(6, &m.DurationMs)
}

// bindWrappedText wraps a text in a message, so that an empty one is stored too.
func bindWrappedText(s *string, f *row.Fields) { f.BindText(1, s) }
