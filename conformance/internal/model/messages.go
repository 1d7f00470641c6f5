package model

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

func newMessageOrder(backward bool) pageOrder[spec.MessageRecord] {
	return pageOrder[spec.MessageRecord]{spec.ListOfMessages, func(m spec.MessageRecord) spec.Place {
		return spec.Place{Position: m.Position}
	}, backward}
}

func (s *Store) hasMessage(messageID string) bool { return hasKey(s.messages, messageID) }

func (s *Store) getMessage(messageID string) (spec.MessageRecord, error) {
	message := s.messages[messageID]
	_, err := s.getLiveThread(message.ThreadID)
	return message, err
}

func (s *Store) getMessageInThread(threadID, messageID string) (spec.MessageRecord, error) {
	message, err := s.getMessage(messageID)
	return message, cmp.Or(err, checkFound(message.ThreadID == threadID))
}

func (d *tables) listMessages(threadID string) []spec.MessageRecord {
	return selectRows(d.messages, func(m spec.MessageRecord) bool { return m.ThreadID == threadID }, newMessageOrder(false).compareRows)
}

func (s *Store) toMessage(record spec.MessageRecord) spec.Message {
	message := record.Message
	message.Approvals = s.listApprovals(message.ID)
	return message
}

func (s *Store) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	return executeQuery(ctx, s, callInfo{"AppendMessage", threadID, spec.RuleMessageRoundTrip}, cmp.Or(validateID(threadID), normalizeRecord(&input)), func() (spec.Message, error) {
		thread, err := s.getLiveThread(threadID)
		if err != nil {
			return spec.Message{}, err
		}
		if stored, ok := s.messages[input.ID]; ok {
			s.recordRule(spec.RuleMessageRetry)
			if stored.ThreadID == threadID {
				return s.toMessage(stored), nil
			}
		}
		if input.ID, err = s.resolveNewID(input.ID, s.hasMessage); err != nil {
			return spec.Message{}, err
		}
		message := spec.Message{MessageInput: input, CreatedAt: s.getNow()}
		s.messages[input.ID] = spec.MessageRecord{ThreadID: threadID, Position: thread.NextMessage, Message: message}
		thread.NextMessage, thread.UpdatedAt = thread.NextMessage+1, getLaterTime(thread.UpdatedAt, message.CreatedAt)
		s.threads[threadID] = thread
		return message, nil
	})
}

func (s *Store) PageMessages(ctx context.Context, query spec.MessageQuery, page spec.PageRequest) (spec.Page[spec.Message], error) {
	order := newMessageOrder(query.Backward)
	argumentErr := cmp.Or(normalizeArgument(&query), order.validateRequest(page))
	return executeQuery(ctx, s, callInfo{"PageMessages", query.ThreadID, spec.RuleMessageOrder}, argumentErr, func() (spec.Page[spec.Message], error) {
		if _, err := s.getLiveThread(query.ThreadID); err != nil {
			return spec.Page[spec.Message]{}, err
		}
		if page.Cursor == "" && query.PastMessageID != "" {
			startMessage, err := s.getMessageInThread(query.ThreadID, query.PastMessageID)
			if err != nil {
				return spec.Page[spec.Message]{}, err
			}
			page.Cursor = order.list.Cursor(order.getCursorKey(startMessage))
		}
		result := selectPage(s, order, s.messages, func(m spec.MessageRecord) bool { return m.ThreadID == query.ThreadID }, page, s.toMessage)
		if query.Backward {
			slices.Reverse(result.Items)
		}
		return result, nil
	})
}

func (s *Store) ThreadOfMessage(ctx context.Context, messageID string) (string, error) {
	return executeQuery(ctx, s, callInfo{"ThreadOfMessage", messageID, spec.RuleMessageRoundTrip}, validateID(messageID), func() (string, error) {
		message, err := s.getMessage(messageID)
		return message.ThreadID, err
	})
}

func (s *Store) SetMessageToolResults(ctx context.Context, messageID string, results []spec.ToolResult) error {
	patch := spec.MessageInput{Role: spec.RoleUser, ToolResults: results}
	return s.patchMessage(ctx, "SetMessageToolResults", messageID, normalizeRecord(&patch), func(m *spec.Message) { m.ToolResults = patch.ToolResults })
}

func (s *Store) SetMessageUI(ctx context.Context, messageID string, ui []spec.UIComponent) error {
	patch := spec.MessageInput{Role: spec.RoleUser, UI: ui}
	return s.patchMessage(ctx, "SetMessageUI", messageID, normalizeRecord(&patch), func(m *spec.Message) { m.UI = patch.UI })
}

func (s *Store) SetMessageFeedback(ctx context.Context, messageID string, feedback *spec.Feedback) error {
	if feedback == nil {
		return s.patchMessage(ctx, "SetMessageFeedback", messageID, nil, func(m *spec.Message) { m.Feedback = nil })
	}
	patch := *feedback
	return s.patchMessage(ctx, "SetMessageFeedback", messageID, normalizeRecord(&patch), func(m *spec.Message) {
		patch.UpdatedAt = s.defaultToNow(patch.UpdatedAt)
		m.Feedback = &patch
	})
}

func (s *Store) patchMessage(ctx context.Context, op, messageID string, argumentErr error, patch func(*spec.Message)) error {
	return executeCommand(ctx, s, callInfo{op, messageID, spec.RuleMessagePatch}, cmp.Or(validateID(messageID), argumentErr), func() error {
		message, err := s.getMessage(messageID)
		patch(&message.Message)
		if err = cmp.Or(err, validateSize(message.Message)); err == nil {
			s.messages[messageID] = message
		}
		return err
	})
}

func (s *Store) TruncateFrom(ctx context.Context, threadID, messageID string) error {
	return executeCommand(ctx, s, callInfo{"TruncateFrom", threadID, spec.RuleTruncateFrom}, cmp.Or(validateID(threadID), validateID(messageID)), func() error {
		first, err := s.getMessageInThread(threadID, messageID)
		if err == nil {
			s.removeMessages(threadID, first.Position)
		}
		return err
	})
}

// removeMessages removes a thread's messages at or after position from, with their calls.
func (d *tables) removeMessages(threadID string, from int64) int {
	removed := deleteRows(d.messages, func(m spec.MessageRecord) bool { return m.ThreadID == threadID && m.Position >= from })
	deleteRows(d.calls, func(c spec.ToolCallRecord) bool { return !hasKey(d.messages, c.MessageID) })
	return removed
}

func (s *Store) ReferencedMediaIDs(ctx context.Context, actorRef string, mediaIDs []string) ([]string, error) {
	return executeQuery(ctx, s, callInfo{"ReferencedMediaIDs", actorRef, spec.RuleMedia}, cmp.Or(validateID(actorRef), validateIDs(mediaIDs)), func() ([]string, error) {
		attached := map[string]bool{}
		for _, message := range s.messages {
			if s.threads[message.ThreadID].Actor.ID == actorRef {
				for _, attachment := range message.Attachments {
					attached[attachment.MediaID] = true
				}
			}
		}
		return slices.DeleteFunc(removeDuplicates(mediaIDs), func(mediaID string) bool { return !attached[mediaID] }), nil
	})
}

func (s *Store) LoadThreadForTurn(ctx context.Context, threadID string, messageLimit *int) (spec.TurnWindow, error) {
	return executeQuery(ctx, s, callInfo{"LoadThreadForTurn", threadID, spec.RuleWindow}, cmp.Or(validateID(threadID), validateLimit(messageLimit)), func() (spec.TurnWindow, error) {
		thread, err := s.getLiveThread(threadID)
		messages := s.listMessages(threadID)
		hasAssistantMessage := slices.ContainsFunc(messages, func(m spec.MessageRecord) bool { return m.Role == spec.RoleAssistant })
		if messageLimit != nil {
			messages = messages[max(len(messages)-*messageLimit, 0):]
		}
		return spec.TurnWindow{Title: thread.Title, HasAssistantMessage: hasAssistantMessage, Messages: mapSlice(messages, toWindowMessage)}, err
	})
}

func toWindowMessage(m spec.MessageRecord) spec.Message {
	return spec.Message{
		ID: m.ID, Role: m.Role, Content: m.Content, SentAt: m.SentAt, Persona: m.Persona, ToolCalls: m.ToolCalls,
		ToolResults: m.ToolResults, Attachments: m.Attachments, ActionProposalOutcome: m.ActionProposalOutcome, CreatedAt: m.CreatedAt,
	}
}
