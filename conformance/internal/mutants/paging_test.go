package mutants

import (
	"context"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

var pagingMutants = []mutant{
	newMutant[cursorSkipsTies](spec.RulePaging),
	newMutant[backwardPagesAreReversed](spec.RulePaging),
	newMutant[cursorRequiresExistingItem](spec.RuleStableCursor),
	newMutant[foreignCursorRestartsList](spec.RuleStableCursor),
}

type cursorSkipsTies struct{ *baseStore }

func (s cursorSkipsTies) PageThreads(ctx context.Context, actorRef string, page spec.PageRequest) (spec.Page[spec.Thread], error) {
	if cursorKey, err := spec.ListOfThreads.Place(page.Cursor); err == nil {
		page.Cursor = spec.ListOfThreads.Cursor(spec.Place{Millis: cursorKey.Millis, ID: "\x01"})
	}
	return s.Store.PageThreads(ctx, actorRef, page)
}

type backwardPagesAreReversed struct{ *baseStore }

func (s backwardPagesAreReversed) PageMessages(ctx context.Context, query spec.MessageQuery, page spec.PageRequest) (spec.Page[spec.Message], error) {
	result, err := s.Store.PageMessages(ctx, query, page)
	if query.Backward {
		slices.Reverse(result.Items)
	}
	return result, err
}

type foreignCursorRestartsList struct{ *baseStore }

func (s foreignCursorRestartsList) PageStreams(ctx context.Context, page spec.PageRequest) (spec.Page[spec.Stream], error) {
	if _, err := spec.ListOfStreams.Place(page.Cursor); err != nil {
		page.Cursor = ""
	}
	return s.Store.PageStreams(ctx, page)
}

type cursorRequiresExistingItem struct{ *baseStore }

func (s cursorRequiresExistingItem) PageThreads(ctx context.Context, actorRef string, page spec.PageRequest) (spec.Page[spec.Thread], error) {
	if cursorKey, err := spec.ListOfThreads.Place(page.Cursor); err == nil {
		if _, err := s.GetThreadActorRef(ctx, cursorKey.ID); err != nil {
			page.Cursor = ""
		}
	}
	return s.Store.PageThreads(ctx, actorRef, page)
}
