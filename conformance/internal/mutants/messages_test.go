package mutants

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

var messageMutants = []mutant{
	newMutant[ordersByClock](spec.RuleMessageOrder),
	newMutant[breaksTiesByID](spec.RuleMessageOrder),
	newMutant[pageOmitsColumn](spec.RuleMessageRoundTrip),
	newMutant[retryAppendsAgain](spec.RuleMessageRetry),
	newMutant[patchDropsFeedback](spec.RuleMessagePatch),
	newMutant[windowIsTheOldest](spec.RuleWindow),
	newMutant[windowOfZeroIsEverything](spec.RuleWindow),
	newMutant[truncationKeepsFirstMessage](spec.RuleTruncateFrom),
	newMutant[mediaLeaksAcrossActors](spec.RuleMedia),
}

type ordersByClock struct{ *baseStore }

func (s ordersByClock) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	thread, err := s.Store.GetThread(ctx, threadID)
	slices.SortStableFunc(thread.Messages, func(a, b spec.Message) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return thread, err
}

type breaksTiesByID struct{ *baseStore }

func (s breaksTiesByID) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	thread, err := s.Store.GetThread(ctx, threadID)
	slices.SortStableFunc(thread.Messages, func(a, b spec.Message) int {
		if a.CreatedAt.Equal(b.CreatedAt) {
			return cmp.Compare(a.ID, b.ID)
		}
		return 0
	})
	return thread, err
}

type pageOmitsColumn struct{ *baseStore }

func (s pageOmitsColumn) PageMessages(ctx context.Context, query spec.MessageQuery, page spec.PageRequest) (spec.Page[spec.Message], error) {
	result, err := s.Store.PageMessages(ctx, query, page)
	result.Items = editItems(result.Items, func(m *spec.Message) { m.Reasoning = "" })
	return result, err
}

type retryAppendsAgain struct{ *baseStore }

func (s retryAppendsAgain) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	if ownerThreadID, err := s.ThreadOfMessage(ctx, input.ID); err == nil && ownerThreadID == threadID {
		input.ID = ""
	}
	return s.Store.AppendMessage(ctx, threadID, input)
}

type patchDropsFeedback struct{ *baseStore }

func (s patchDropsFeedback) SetMessageToolResults(ctx context.Context, messageID string, results []spec.ToolResult) error {
	if err := s.Store.SetMessageToolResults(ctx, messageID, results); err != nil {
		return err
	}
	return s.SetMessageFeedback(ctx, messageID, nil)
}

type windowIsTheOldest struct{ *baseStore }

func (s windowIsTheOldest) LoadThreadForTurn(ctx context.Context, threadID string, limit *int) (spec.TurnWindow, error) {
	window, err := s.Store.LoadThreadForTurn(ctx, threadID, limit)
	if fullWindow, err := s.Store.LoadThreadForTurn(ctx, threadID, nil); err == nil && len(fullWindow.Messages) > len(window.Messages) {
		window.Messages = fullWindow.Messages[:len(window.Messages)]
	}
	return window, err
}

type windowOfZeroIsEverything struct{ *baseStore }

func (s windowOfZeroIsEverything) LoadThreadForTurn(ctx context.Context, threadID string, limit *int) (spec.TurnWindow, error) {
	if limit != nil && *limit == 0 {
		limit = nil
	}
	return s.Store.LoadThreadForTurn(ctx, threadID, limit)
}

type truncationKeepsFirstMessage struct{ *baseStore }

func (s truncationKeepsFirstMessage) TruncateFrom(ctx context.Context, threadID, messageID string) error {
	later, err := s.PageMessages(ctx, spec.MessageQuery{ThreadID: threadID, PastMessageID: messageID}, spec.PageRequest{Size: 1})
	if err == nil && len(later.Items) > 0 {
		messageID = later.Items[0].ID
	}
	return s.Store.TruncateFrom(ctx, threadID, messageID)
}

type mediaLeaksAcrossActors struct{ *baseStore }

func (s mediaLeaksAcrossActors) ReferencedMediaIDs(ctx context.Context, actorRef string, mediaIDs []string) ([]string, error) {
	found, err := s.Store.ReferencedMediaIDs(ctx, actorRef, mediaIDs)
	threads, _ := s.PageAllThreads(ctx, spec.PageRequest{})
	for _, thread := range threads.Items {
		if err == nil && len(found) == 0 {
			found, err = s.Store.ReferencedMediaIDs(ctx, thread.Actor.ID, mediaIDs)
		}
	}
	return found, err
}
