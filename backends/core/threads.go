package core

import (
	"cmp"
	"context"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (thread *threadRow) advanceUpdateTime(now time.Time) {
	thread.UpdatedAt = getLaterTime(thread.UpdatedAt, now)
}

var errThreadNotFound = newNotFoundError("thread")

// getLiveThread returns nil for a thread that is unknown, deleted or staged.
func getLiveThread(t *txn.Tx, id string) *threadRow {
	if thread := threads.GetRecord(t, driver.String(id)); thread.isLive() {
		return thread
	}
	return nil
}

// newLiveThreadCache returns a getLiveThread that caches its results.
func newLiveThreadCache(t *txn.Tx) func(id string) *threadRow {
	seen := make(map[string]*threadRow)
	return func(id string) *threadRow {
		thread, ok := seen[id]
		if !ok {
			thread = getLiveThread(t, id)
			seen[id] = thread
		}
		return thread
	}
}

func (s *store) newThreadCall(op, threadID string) call {
	c := s.newCallWithID(op, "threadId", threadID)
	c.addPrefetchKey(threads.Table, driver.String(threadID))
	return c
}

// readThread executes a read of the live thread that is the call's subject.
func (c *call) readThread[T any](ctx context.Context, body func(*txn.Tx, *threadRow) (T, error)) (T, error) {
	id := c.subject
	return c.executeRead(ctx, func(t *txn.Tx) (zero T, _ error) {
		thread := getLiveThread(t, id)
		if thread == nil {
			return zero, errThreadNotFound
		}
		return body(t, thread)
	})
}

// changeThread applies body to the live thread that is the call's subject, and stores it.
func (c *call) changeThread(ctx context.Context, body func(*txn.Tx, *threadRow) error) error {
	id := c.subject
	return c.executeChange(ctx, func(t *txn.Tx) error {
		thread := getLiveThread(t, id)
		if thread == nil {
			return errThreadNotFound
		}
		err := body(t, thread)
		threads.PutRecord(t, thread)
		return err
	})
}

func (c *validator) checkActor(actor spec.Actor) {
	c.checkID("actor.id", actor.ID)
	c.checkOptionalID("actor.tenantRef", actor.TenantRef)
}

func (s *store) CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error) {
	c := s.newCall("CreateThread", input.ID)
	ids := c.checkOrGenerateID(input.ID)
	c.checkActor(input.Actor)
	c.checkJSON("metadata", &input.Metadata)
	input.Title = cmp.Or(input.Title, spec.DefaultTitle)
	c.checkSize(spec.SizeOf(input))
	return c.executeWrite(ctx, func(t *txn.Tx) (spec.Thread, error) {
		now := s.getCurrentTime()
		thread := &threadRow{
			Actor: input.Actor, ID: checkGeneratedID(t, ids.getPrimaryID()), Title: input.Title, Transient: input.Transient,
			Persona: input.Persona, Metadata: input.Metadata, CreatedAt: now, UpdatedAt: now,
		}
		return thread.Thread, insertThread(t, thread)
	})
}

func insertThread(t *txn.Tx, thread *threadRow) error {
	if threads.HasRecord(t, driver.String(thread.ID)) {
		return newExistsError("thread")
	}
	threads.InsertRecord(t, thread)
	return nil
}

func (s *store) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	c := s.newCallWithID("GetThread", "threadId", threadID)
	return c.readThread(ctx, func(t *txn.Tx, thread *threadRow) (spec.ThreadDetail, error) {
		detail := spec.ThreadDetail{Thread: thread.Thread, Messages: preallocateSlice[spec.Message](thread.MessageCount)}
		messages.ScanRecords(t, messages.SelectRange(driver.String(thread.ID)), func(m *messageRow) bool {
			detail.Messages = append(detail.Messages, m.Message)
			return true
		})
		attachApprovals(t, thread, 0, thread.NextMessage, detail.Messages)
		return detail, nil
	})
}

func (s *store) GetThreadActorRef(ctx context.Context, threadID string) (string, error) {
	c := s.newCallWithID("GetThreadActorRef", "threadId", threadID)
	return c.readThread(ctx, func(_ *txn.Tx, thread *threadRow) (string, error) { return thread.Actor.ID, nil })
}

func (s *store) DefaultAgentForThread(ctx context.Context, threadID string) (string, error) {
	c := s.newCallWithID("DefaultAgentForThread", "threadId", threadID)
	return c.readThread(ctx, func(_ *txn.Tx, thread *threadRow) (string, error) { return thread.DefaultAgent, nil })
}

func (s *store) PersonaForThread(ctx context.Context, threadID string) (string, error) {
	c := s.newCallWithID("PersonaForThread", "threadId", threadID)
	return c.readThread(ctx, func(_ *txn.Tx, thread *threadRow) (string, error) { return thread.Persona, nil })
}

func (s *store) ListThreads(ctx context.Context, actorRef string, limit *int) ([]spec.Thread, error) {
	c := s.newCallWithID("ListThreads", "actorRef", actorRef)
	r := threadsByUpdate.SelectRange(driver.String(actorRef)).ReverseOrder()
	r.Limit = c.checkLimit("limit", limit, spec.DefaultPageSize)
	return c.executeRead(ctx, func(t *txn.Tx) (list []spec.Thread, _ error) {
		if r.Limit == 0 {
			return nil, nil
		}
		threads.ScanRecords(t, r, func(thread *threadRow) bool {
			if list == nil {
				list = preallocateSlice[spec.Thread](int64(min(r.Limit, spec.DefaultPageSize)))
			}
			list = append(list, thread.Thread)
			return true
		})
		return list, nil
	})
}

func (s *store) PageThreads(ctx context.Context, actorRef string, page spec.PageRequest) (spec.Page[spec.Thread], error) {
	c := s.newCallWithID("PageThreads", "actorRef", actorRef)
	p := c.checkPageRequest(spec.ListOfThreads, page)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Page[spec.Thread], error) {
		r := threadsByUpdate.SelectRange(driver.String(actorRef)).ReverseOrder()
		return readPage(t, threads, r, p, func(thread *threadRow) (spec.Thread, bool) { return thread.Thread, true }), nil
	})
}

func (s *store) PageAllThreads(ctx context.Context, page spec.PageRequest) (spec.Page[spec.OwnedThread], error) {
	c := s.newCall("PageAllThreads", "")
	p := c.checkPageRequest(spec.ListOfAllThreads, page)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Page[spec.OwnedThread], error) {
		return readPage(t, threads, threads.SelectRange(), p, func(thread *threadRow) (spec.OwnedThread, bool) {
			return thread.OwnedThread, thread.isLive()
		}), nil
	})
}

func (s *store) SetTitle(ctx context.Context, threadID, title string) error {
	return s.patchThread(ctx, "SetTitle", threadID, spec.ThreadPatch{Title: &title})
}

func (s *store) UpdateThread(ctx context.Context, threadID string, patch spec.ThreadPatch) error {
	return s.patchThread(ctx, "UpdateThread", threadID, patch)
}

func (s *store) patchThread(ctx context.Context, op, threadID string, patch spec.ThreadPatch) error {
	c := s.newThreadCall(op, threadID)
	for _, setting := range []**string{&patch.Title, &patch.Model, &patch.DefaultAgent, &patch.Persona} {
		clonePointer(setting)
	}
	c.checkJSON("metadata", &patch.Metadata)
	c.checkSize(spec.SizeOf(patch))
	return c.changeThread(ctx, func(_ *txn.Tx, thread *threadRow) error {
		copyIfSet(&thread.Title, patch.Title)
		copyIfSet(&thread.Model, patch.Model)
		copyIfSet(&thread.DefaultAgent, patch.DefaultAgent)
		copyIfSet(&thread.Persona, patch.Persona)
		if thread.Metadata = cmp.Or(patch.Metadata, thread.Metadata); patch.Metadata == "null" {
			thread.Metadata = ""
		}
		thread.advanceUpdateTime(s.getCurrentTime())
		return checkRecordSize(spec.SizeOf(thread.Thread))
	})
}

func (s *store) PromoteThread(ctx context.Context, threadID string) error {
	c := s.newThreadCall("PromoteThread", threadID)
	return c.changeThread(ctx, func(_ *txn.Tx, thread *threadRow) error {
		if thread.Transient {
			thread.Transient = false
			thread.advanceUpdateTime(s.getCurrentTime())
		}
		return nil
	})
}

func (s *store) SoftDeleteThread(ctx context.Context, threadID string) error {
	c := s.newThreadCall("SoftDeleteThread", threadID)
	return c.executeChange(ctx, func(t *txn.Tx) error {
		thread := threads.GetRecord(t, driver.String(threadID))
		if thread == nil {
			return errThreadNotFound
		}
		if thread.isLive() {
			thread.DeletedAt = s.getCurrentTime()
			threads.PutRecord(t, thread)
		}
		return nil
	})
}
