package core

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// insertMessage stores a thread's new last message, whose id is known to be unused.
// The caller stores the thread.
func insertMessage(t *txn.Tx, thread *threadRow, m *messageRow) {
	messages.InsertRecord(t, m)
	m.visitDerivedRows(t, thread, t.InsertRow)
	thread.countMessage(m)
}

func newPreview(content string) string {
	n := 0
	for end := range content {
		if n++; n > spec.PreviewLength {
			return strings.Clone(content[:end])
		}
	}
	return content
}

var errMessageNotFound = newNotFoundError("message")

// locateMessage returns a message's live thread and location, or two nils.
func locateMessage(t *txn.Tx, id string) (*threadRow, *messageLocation) {
	if location := messageIDs.GetRecord(t, driver.String(id)); location != nil {
		if thread := getLiveThread(t, location.ThreadID); thread != nil {
			return thread, location
		}
	}
	return nil, nil
}

// findMessagePosition returns the position of a message that belongs to thread.
func findMessagePosition(t *txn.Tx, thread *threadRow, id string) (int64, error) {
	location := messageIDs.GetRecord(t, driver.String(id))
	if location == nil || location.ThreadID != thread.ID {
		return 0, errMessageNotFound
	}
	return location.Position, nil
}

// getMessageAt reads a message that must exist. It never returns nil.
func getMessageAt(t *txn.Tx, location *messageLocation) *messageRow {
	m := messages.GetRecord(t, driver.String(location.ThreadID), driver.Integer(location.Position))
	if m == nil {
		t.ReportCorruption("a row of message_ids refers to a message that does not exist")
		return &messageRow{}
	}
	return m
}

func (s *store) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	c := s.newThreadCall("AppendMessage", threadID)
	ids := c.checkOrGenerateID(input.ID)
	c.checkMessage(&input)
	if input.ID != "" {
		c.addPrefetchKey(messageIDs.Table, driver.String(input.ID))
	}
	return c.executeWrite(ctx, func(t *txn.Tx) (spec.Message, error) {
		thread := getLiveThread(t, threadID)
		if thread == nil {
			return spec.Message{}, errThreadNotFound
		}
		id := checkGeneratedID(t, ids.getPrimaryID())
		if input.ID != "" || !ids.isUnique() {
			if location := messageIDs.GetRecord(t, driver.String(id)); location != nil {
				return resolveRepeatedAppend(t, thread, location, input.ID != "")
			}
		}
		m := &messageRow{ThreadID: thread.ID, Position: thread.NextMessage, MessageInput: input, CreatedAt: s.getCurrentTime()}
		m.ID = id
		insertMessage(t, thread, m)
		thread.advanceUpdateTime(m.CreatedAt)
		threads.PutRecord(t, thread)
		return m.Message, nil
	})
}

// resolveRepeatedAppend returns the result of an append whose id is in use. The
// append is a retry only if the caller supplied the id.
func resolveRepeatedAppend(t *txn.Tx, thread *threadRow, location *messageLocation, isCallerID bool) (spec.Message, error) {
	if location.ThreadID != thread.ID || !isCallerID {
		threads.HasRecord(t, driver.String(location.ThreadID)) // blocks if a job is deleting the message
		return spec.Message{}, newExistsError("message")
	}
	stored := []spec.Message{getMessageAt(t, location).Message}
	attachApprovals(t, thread, location.Position, location.Position+1, stored)
	return stored[0], nil
}

func (s *store) LoadThreadForTurn(ctx context.Context, threadID string, messageLimit *int) (spec.TurnWindow, error) {
	c := s.newCallWithID("LoadThreadForTurn", "threadId", threadID)
	limit := c.checkLimit("messageLimit", messageLimit, math.MaxInt)
	return c.readThread(ctx, func(t *txn.Tx, thread *threadRow) (spec.TurnWindow, error) {
		window := spec.TurnWindow{Title: thread.Title, HasAssistantMessage: thread.FirstAssistantPosition != nil}
		if limit == 0 {
			return window, nil
		}
		window.Messages = preallocateSlice[spec.Message](min(int64(limit), thread.MessageCount))
		r := thread.selectNewestMessages(limit)
		messages.ScanRecords(t, r, func(m *messageRow) bool {
			m.RunID, m.AgentName, m.Reasoning, m.ReasoningMs = "", "", "", nil
			m.FollowUps, m.UI, m.Usage, m.Feedback = nil, nil, nil, nil
			window.Messages = append(window.Messages, m.Message)
			return true
		})
		if r.Reverse {
			slices.Reverse(window.Messages)
		}
		return window, nil
	})
}

// selectNewestMessages returns the range of the thread's last n messages. The range
// is ascending, which is faster, unless a truncation has left a gap in the positions.
func (thread *threadRow) selectNewestMessages(n int) txn.Range {
	r := messages.SelectRange(driver.String(thread.ID))
	if int64(n) >= thread.MessageCount {
		return r
	}
	r.Limit = n
	if thread.MessageCount == thread.NextMessage {
		return r.SetStart(thread.NextMessage - int64(n))
	}
	return r.ReverseOrder()
}

func (s *store) PageMessages(ctx context.Context, query spec.MessageQuery, page spec.PageRequest) (spec.Page[spec.Message], error) {
	c := s.newCallWithID("PageMessages", "threadId", query.ThreadID)
	c.checkOptionalID("pastMessageId", query.PastMessageID)
	p := c.checkPageRequest(spec.ListOfMessages, page)
	return c.readThread(ctx, func(t *txn.Tx, thread *threadRow) (spec.Page[spec.Message], error) {
		r := messages.SelectRange(driver.String(thread.ID))
		r.Reverse = query.Backward
		if p.after == nil && query.PastMessageID != "" {
			position, err := findMessagePosition(t, thread, query.PastMessageID)
			if err != nil {
				return spec.Page[spec.Message]{}, err
			}
			r = r.SetCursor(driver.Integer(position))
		}
		from, to := thread.NextMessage, int64(0)
		found := readPage(t, messages, r, p, func(m *messageRow) (spec.Message, bool) {
			from, to = min(from, m.Position), max(to, m.Position+1)
			return m.Message, true
		})
		if query.Backward {
			slices.Reverse(found.Items)
		}
		attachApprovals(t, thread, from, to, found.Items)
		return found, nil
	})
}

func (s *store) ThreadOfMessage(ctx context.Context, messageID string) (string, error) {
	c := s.newCallWithID("ThreadOfMessage", "messageId", messageID)
	return c.executeRead(ctx, func(t *txn.Tx) (string, error) {
		thread, _ := locateMessage(t, messageID)
		if thread == nil {
			return "", errMessageNotFound
		}
		return thread.ID, nil
	})
}

func (s *store) SetMessageToolResults(ctx context.Context, messageID string, results []spec.ToolResult) error {
	c := s.newCallWithID("SetMessageToolResults", "messageId", messageID)
	cloneList(&results, c.checkToolResult)
	return c.patchMessage(ctx, func(m *spec.Message) { m.ToolResults = results })
}

func (s *store) SetMessageUI(ctx context.Context, messageID string, ui []spec.UIComponent) error {
	c := s.newCallWithID("SetMessageUI", "messageId", messageID)
	cloneList(&ui, c.checkUIComponent)
	return c.patchMessage(ctx, func(m *spec.Message) { m.UI = ui })
}

func (s *store) SetMessageFeedback(ctx context.Context, messageID string, feedback *spec.Feedback) error {
	c := s.newCallWithID("SetMessageFeedback", "messageId", messageID)
	c.checkFeedback(&feedback)
	if feedback != nil && feedback.UpdatedAt.IsZero() {
		feedback.UpdatedAt = s.getCurrentTime()
	}
	return c.patchMessage(ctx, func(m *spec.Message) { m.Feedback = feedback })
}

func (c *call) patchMessage(ctx context.Context, patch func(*spec.Message)) error {
	var patchOnly spec.Message
	patch(&patchOnly)
	c.checkSize(spec.SizeOf(patchOnly))
	id := c.subject
	c.addPrefetchKey(messageIDs.Table, driver.String(id))
	return c.executeChange(ctx, func(t *txn.Tx) error {
		thread, location := locateMessage(t, id)
		if thread == nil {
			return errMessageNotFound
		}
		m := getMessageAt(t, location)
		patch(&m.Message)
		if err := checkRecordSize(spec.SizeOf(m.Message)); err != nil {
			return err
		}
		messages.PutRecord(t, m)
		return nil
	})
}

func (s *store) ReferencedMediaIDs(ctx context.Context, actorRef string, mediaIDs []string) ([]string, error) {
	c := s.newCallWithID("ReferencedMediaIDs", "actorRef", actorRef)
	c.checkIDList("mediaIds", &mediaIDs)
	return c.executeRead(ctx, func(t *txn.Tx) (referenced []string, _ error) {
		for _, id := range mediaIDs {
			// Reading the thread blocks if a job is deleting the message.
			if reference := media.GetFirstRecord(t, media.SelectRange(driver.String(actorRef), driver.String(id))); reference != nil && threads.GetRecord(t, driver.String(reference.ThreadID)) != nil {
				referenced = append(referenced, id)
			}
		}
		return referenced, nil
	})
}
