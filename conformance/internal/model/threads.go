package model

import (
	"cmp"
	"context"
	"maps"

	"github.com/agentstore/agentstore/spec"
)

var (
	threadsByUpdateTime = pageOrder[spec.ThreadRecord]{spec.ListOfThreads, func(t spec.ThreadRecord) spec.Place {
		return spec.Place{Millis: t.UpdatedAt.UnixMilli(), ID: t.ID}
	}, true}
	threadsByID = pageOrder[spec.ThreadRecord]{spec.ListOfAllThreads, func(t spec.ThreadRecord) spec.Place {
		return spec.Place{ID: t.ID}
	}, false}
)

// isLiveThread reports whether a thread exists and is not deleted.
func (s *Store) isLiveThread(threadID string) bool {
	thread, ok := s.threads[threadID]
	return ok && thread.DeletedAt.IsZero()
}

func (s *Store) getLiveThread(threadID string) (spec.ThreadRecord, error) {
	if s.isLiveThread(threadID) {
		return s.threads[threadID], nil
	}
	if s.hasThread(threadID) {
		s.recordRule(spec.RuleSoftDelete)
	}
	return spec.ThreadRecord{}, spec.ErrNotFound
}

func (s *Store) hasThread(threadID string) bool { return hasKey(s.threads, threadID) }

func (s *Store) toThread(record spec.ThreadRecord) spec.Thread {
	thread := record.Thread
	if messages := s.listMessages(thread.ID); len(messages) > 0 {
		thread.LastMessagePreview = formatPreview(messages[len(messages)-1].Content)
	}
	return thread
}

func formatPreview(content string) string {
	runeCount := 0
	for i := range content {
		if runeCount++; runeCount > spec.PreviewLength {
			return content[:i]
		}
	}
	return content
}

func (s *Store) CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error) {
	input.Title = cmp.Or(input.Title, spec.DefaultTitle)
	return executeQuery(ctx, s, callInfo{"CreateThread", input.ID, spec.RuleThreadCreate}, normalizeRecord(&input), func() (spec.Thread, error) {
		threadID, err := s.resolveNewID(input.ID, s.hasThread)
		if err != nil {
			return spec.Thread{}, err
		}
		now := s.getNow()
		thread := spec.Thread{
			ID: threadID, Title: input.Title, Transient: input.Transient, Persona: input.Persona,
			Metadata: input.Metadata, CreatedAt: now, UpdatedAt: now,
		}
		s.threads[threadID] = spec.ThreadRecord{Thread: thread, Actor: input.Actor}
		return thread, nil
	})
}

// queryThread runs a read that selects its result from one live thread.
func (s *Store) queryThread[T any](ctx context.Context, call callInfo, selectResult func(spec.ThreadRecord) T) (T, error) {
	return executeQuery(ctx, s, call, validateID(call.id), func() (T, error) {
		thread, err := s.getLiveThread(call.id)
		return selectResult(thread), err
	})
}

func (s *Store) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	return s.queryThread(ctx, callInfo{"GetThread", threadID, spec.RuleMessageRoundTrip}, func(t spec.ThreadRecord) spec.ThreadDetail {
		return spec.ThreadDetail{Thread: s.toThread(t), Messages: mapSlice(s.listMessages(threadID), s.toMessage)}
	})
}

func (s *Store) GetThreadActorRef(ctx context.Context, threadID string) (string, error) {
	return s.queryThread(ctx, callInfo{"GetThreadActorRef", threadID, spec.RuleThreadCreate}, func(t spec.ThreadRecord) string { return t.Actor.ID })
}

func (s *Store) DefaultAgentForThread(ctx context.Context, threadID string) (string, error) {
	return s.queryThread(ctx, callInfo{"DefaultAgentForThread", threadID, spec.RuleThreadPatch}, func(t spec.ThreadRecord) string { return t.DefaultAgent })
}

func (s *Store) PersonaForThread(ctx context.Context, threadID string) (string, error) {
	return s.queryThread(ctx, callInfo{"PersonaForThread", threadID, spec.RuleThreadPatch}, func(t spec.ThreadRecord) string { return t.Persona })
}

func newThreadListFilter(actorRef string) func(spec.ThreadRecord) bool {
	return func(t spec.ThreadRecord) bool { return t.Actor.ID == actorRef && !t.Transient && t.DeletedAt.IsZero() }
}

func (s *Store) ListThreads(ctx context.Context, actorRef string, maxCount *int) ([]spec.Thread, error) {
	return executeQuery(ctx, s, callInfo{"ListThreads", actorRef, spec.RuleThreadList}, cmp.Or(validateID(actorRef), validateLimit(maxCount)), func() ([]spec.Thread, error) {
		threads := selectRows(s.threads, newThreadListFilter(actorRef), threadsByUpdateTime.compareRows)
		return mapSlice(threads[:min(len(threads), *cmp.Or(maxCount, new(spec.DefaultPageSize)))], s.toThread), nil
	})
}

func (s *Store) PageThreads(ctx context.Context, actorRef string, page spec.PageRequest) (spec.Page[spec.Thread], error) {
	argumentErr := cmp.Or(validateID(actorRef), threadsByUpdateTime.validateRequest(page))
	return executeQuery(ctx, s, callInfo{"PageThreads", actorRef, spec.RuleThreadList}, argumentErr, func() (spec.Page[spec.Thread], error) {
		return selectPage(s, threadsByUpdateTime, s.threads, newThreadListFilter(actorRef), page, s.toThread), nil
	})
}

func (s *Store) PageAllThreads(ctx context.Context, page spec.PageRequest) (spec.Page[spec.OwnedThread], error) {
	return executeQuery(ctx, s, callInfo{"PageAllThreads", "", spec.RuleThreadList}, threadsByID.validateRequest(page), func() (spec.Page[spec.OwnedThread], error) {
		isLive := func(t spec.ThreadRecord) bool { return s.isLiveThread(t.ID) }
		return selectPage(s, threadsByID, s.threads, isLive, page, func(t spec.ThreadRecord) spec.OwnedThread {
			return spec.OwnedThread{Thread: s.toThread(t), Actor: t.Actor}
		}), nil
	})
}

func (s *Store) SetTitle(ctx context.Context, threadID, title string) error {
	return s.patchThread(ctx, "SetTitle", threadID, spec.ThreadPatch{Title: &title})
}

func (s *Store) UpdateThread(ctx context.Context, threadID string, patch spec.ThreadPatch) error {
	return s.patchThread(ctx, "UpdateThread", threadID, patch)
}

// changeThread runs a write that passes a copy of one live thread to change, and stores it if its size is valid.
func (s *Store) changeThread(ctx context.Context, call callInfo, argumentErr error, change func(*spec.ThreadRecord)) error {
	return executeCommand(ctx, s, call, cmp.Or(validateID(call.id), argumentErr), func() error {
		thread, err := s.getLiveThread(call.id)
		change(&thread)
		if err = cmp.Or(err, validateSize(thread.Thread)); err == nil {
			s.threads[thread.ID] = thread
		}
		return err
	})
}

func (s *Store) patchThread(ctx context.Context, op, threadID string, patch spec.ThreadPatch) error {
	return s.changeThread(ctx, callInfo{op, threadID, spec.RuleThreadPatch}, normalizeRecord(&patch), func(thread *spec.ThreadRecord) {
		thread.Title = *cmp.Or(patch.Title, &thread.Title)
		thread.Model = *cmp.Or(patch.Model, &thread.Model)
		thread.DefaultAgent = *cmp.Or(patch.DefaultAgent, &thread.DefaultAgent)
		thread.Persona = *cmp.Or(patch.Persona, &thread.Persona)
		thread.Metadata = cmp.Or(patch.Metadata, thread.Metadata)
		if patch.Metadata == "null" {
			thread.Metadata = ""
		}
		thread.UpdatedAt = getLaterTime(thread.UpdatedAt, s.getNow())
	})
}

func (s *Store) PromoteThread(ctx context.Context, threadID string) error {
	return s.changeThread(ctx, callInfo{"PromoteThread", threadID, spec.RuleUpdatedAt}, nil, func(thread *spec.ThreadRecord) {
		if thread.Transient {
			thread.Transient, thread.UpdatedAt = false, getLaterTime(thread.UpdatedAt, s.getNow())
		}
	})
}

func (s *Store) SoftDeleteThread(ctx context.Context, threadID string) error {
	return executeCommand(ctx, s, callInfo{"SoftDeleteThread", threadID, spec.RuleSoftDelete}, validateID(threadID), func() error {
		thread, ok := s.threads[threadID]
		if !ok {
			return spec.ErrNotFound
		}
		thread.DeletedAt = s.defaultToNow(thread.DeletedAt)
		s.threads[threadID] = thread
		return nil
	})
}

func (s *Store) ForkThread(ctx context.Context, fork spec.Fork) (spec.Thread, error) {
	return executeQuery(ctx, s, callInfo{"ForkThread", fork.ThreadID, spec.RuleFork}, normalizeArgument(&fork), func() (spec.Thread, error) {
		lastMessage, err := s.getMessageInThread(fork.ThreadID, fork.FromMessageID)
		if err != nil {
			return spec.Thread{}, err
		}
		thread := spec.ThreadRecord{OwnedThread: s.threads[fork.ThreadID].OwnedThread, NextMessage: lastMessage.Position + 1}
		if thread.ID, err = s.resolveNewID(fork.ID, s.hasThread); err != nil {
			return spec.Thread{}, err
		}
		now := s.getNow()
		thread.Transient, thread.ActiveRunID, thread.CreatedAt, thread.UpdatedAt = false, "", now, now

		copies := map[string]spec.MessageRecord{}
		exists := func(messageID string) bool { return s.hasMessage(messageID) || hasKey(copies, messageID) }
		for _, message := range s.listMessages(fork.ThreadID) {
			if message.Position > lastMessage.Position {
				break
			}
			if message.ID, err = s.resolveNewID("", exists); err != nil {
				return spec.Thread{}, err
			}
			message.ThreadID, message.RunID, message.Feedback = thread.ID, "", nil
			copies[message.ID] = message
		}
		s.threads[thread.ID] = thread
		maps.Copy(s.messages, copies)
		return s.toThread(thread), nil
	})
}

func (s *Store) ClaimActiveStream(ctx context.Context, threadID, runID, replacing string) (claimed bool, err error) {
	argumentErr := cmp.Or(validateID(runID), validateOptionalID(replacing))
	err = s.changeThread(ctx, callInfo{"ClaimActiveStream", threadID, spec.RuleOneActiveRun}, argumentErr, func(thread *spec.ThreadRecord) {
		if claimed = thread.ActiveRunID == "" || thread.ActiveRunID == runID || thread.ActiveRunID == replacing; claimed {
			thread.ActiveRunID = runID
		}
	})
	return claimed && err == nil, err
}

func (s *Store) SetActiveStream(ctx context.Context, threadID, runID string) error {
	return s.changeThread(ctx, callInfo{"SetActiveStream", threadID, spec.RuleOneActiveRun}, validateOptionalID(runID), func(thread *spec.ThreadRecord) {
		thread.ActiveRunID = runID
	})
}

func (s *Store) ClearActiveStream(ctx context.Context, threadID, runID string) (bool, error) {
	return executeQuery(ctx, s, callInfo{"ClearActiveStream", threadID, spec.RuleOneActiveRun}, cmp.Or(validateID(threadID), validateID(runID)), func() (bool, error) {
		thread, _ := s.getLiveThread(threadID) // an unknown thread has no active run
		if thread.ActiveRunID != runID {
			return false, nil
		}
		thread.ActiveRunID = ""
		s.threads[threadID] = thread
		return true, nil
	})
}

func (s *Store) ThreadHeldByRun(ctx context.Context, runID string) (string, error) {
	return executeQuery(ctx, s, callInfo{"ThreadHeldByRun", runID, spec.RuleOneActiveRun}, validateID(runID), func() (string, error) {
		threads := selectRows(s.threads, func(t spec.ThreadRecord) bool { return t.ActiveRunID == runID && s.isLiveThread(t.ID) }, threadsByID.compareRows)
		if len(threads) == 0 {
			return "", spec.ErrNotFound
		}
		return threads[0].ID, nil
	})
}
