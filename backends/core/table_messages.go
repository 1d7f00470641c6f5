package core

import (
	"fmt"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var (
	messages      = declareTable[messageRow](declaration{id: 1, name: "messages", keyID: 6, key: "thread_id position", parent: threads.Table})
	messagesByRun = messages.DeclareIndex(7, "by_run", "run_id thread_id position", "run_id")

	// messageIDs is a table rather than an index, so that a sharded engine keeps ids unique.
	messageIDs = declareTable[messageLocation](declaration{id: 2, name: "message_ids", keyID: 8, key: "id", isDerived: true})

	media = declareTable[mediaReference](declaration{id: 3, name: "media", keyID: 9, key: "actor_ref media_id thread_id position", isDerived: true})
)

type messageRow spec.MessageRecord

func (m *messageRow) BindColumns(c *row.Columns) {
	c.BindID("thread_id", &m.ThreadID)
	c.BindCount("position", &m.Position)
	c.BindID("id", &m.ID)
	c.BindEnum("role", &m.Role)
	c.BindOptionalID("run_id", &m.RunID)
	c.BindTime("created_at", &m.CreatedAt)
	c.BindText("content", &m.Content)
	c.BindParts(&m.Message, bindMessageParts)
}

// A messageLocation maps a message's id to its primary key.
type messageLocation struct {
	ID, ThreadID string
	Position     int64
}

func (id *messageLocation) BindColumns(c *row.Columns) {
	c.BindID("id", &id.ID)
	c.BindID("thread_id", &id.ThreadID)
	c.BindCount("position", &id.Position)
}

// A mediaReference records that a message has a file attached.
type mediaReference struct {
	ActorRef, MediaID, ThreadID string
	Position                    int64
}

func (u *mediaReference) BindColumns(c *row.Columns) {
	c.BindID("actor_ref", &u.ActorRef)
	c.BindID("media_id", &u.MediaID)
	c.BindID("thread_id", &u.ThreadID)
	c.BindCount("position", &u.Position)
}

func (m *messageRow) visitDerivedRows(t *txn.Tx, parent parentRecord, visit func(*driver.Table, driver.Row)) {
	visit(messageIDs.Table, messageIDs.EncodeRecord(t, &messageLocation{m.ID, m.ThreadID, m.Position}))
	actorRef, isVisited := parent.(*threadRow).Actor.ID, make(map[string]bool)
	for _, attachment := range m.Attachments {
		if !isVisited[attachment.MediaID] {
			isVisited[attachment.MediaID] = true
			visit(media.Table, media.EncodeRecord(t, &mediaReference{actorRef, attachment.MediaID, m.ThreadID, m.Position}))
		}
	}
}

func (m *messageRow) exportRecords(emit func(spec.Record)) {
	emit(spec.Record{Message: (*spec.MessageRecord)(m)})
}

func (m *messageRow) loadRecord(source *spec.Record) bool {
	return copyIfSet((*spec.MessageRecord)(m), source.Message)
}

func (m *messageRow) getSortKey() sortKey { return sortKey{id: m.ThreadID, position: m.Position} }

func (m *messageRow) validateRecord(c *validator) {
	c.checkID("threadId", m.ThreadID)
	c.checkID("id", m.ID)
	c.checkCount("position", m.Position)
	c.checkMessage(&m.MessageInput)
	c.checkRequiredTime("createdAt", &m.CreatedAt)
	c.checkFeedback(&m.Feedback)
	c.checkCondition(m.Feedback == nil || !m.Feedback.UpdatedAt.IsZero(), "feedback.updatedAt", "is required")
	c.checkCondition(len(m.Approvals) == 0, "approvals", "must be empty")
	c.checkSize(spec.SizeOf(m.Message))
}

func (m *messageRow) appendImportReads(refs []driver.Ref) []driver.Ref {
	return append(refs, newRef(messageIDs.Table, driver.String(m.ID)))
}

func (m *messageRow) importRecords(im *importer) {
	thread := getLockedRecord(im.Tx, threads, m.ThreadID)
	for _, m := range im.takeRecords[*messageRow]() {
		if messageIDs.HasRecord(im.Tx, driver.String(m.ID)) {
			im.SetError(fmt.Errorf("%w: the message id %q is repeated", spec.ErrInvalid, m.ID))
		}
		insertMessage(im.Tx, thread, m)
	}
	threads.PutRecord(im.Tx, thread)
}
