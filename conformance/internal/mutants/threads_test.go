package mutants

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentstore/agentstore/spec"
)

var threadMutants = []mutant{
	newMutant[createReturnsExistingThread](spec.RuleThreadCreate),
	newMutant[patchClearsWhatItOmits](spec.RuleThreadPatch),
	newMutant[promotionAlwaysSetsUpdatedAt](spec.RuleUpdatedAt),
	newMutant[listsByCreation](spec.RuleThreadList),
	newMutant[previewTruncatesByBytes](spec.RuleThreadList),
	newMutant[renamesDeletedThread](spec.RuleSoftDelete),
	newMutant[forkKeepsFeedback](spec.RuleFork),
	newMutant[clearsAnyActiveRun](spec.RuleOneActiveRun),
}

type createReturnsExistingThread struct{ *baseStore }

func (s createReturnsExistingThread) CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error) {
	thread, err := s.Store.CreateThread(ctx, input)
	if errors.Is(err, spec.ErrExists) {
		existing, err := s.GetThread(ctx, input.ID)
		return existing.Thread, err
	}
	return thread, err
}

type patchClearsWhatItOmits struct{ *baseStore }

func (s patchClearsWhatItOmits) UpdateThread(ctx context.Context, threadID string, patch spec.ThreadPatch) error {
	patch.Model = cmp.Or(patch.Model, new(""))
	return s.Store.UpdateThread(ctx, threadID, patch)
}

type promotionAlwaysSetsUpdatedAt struct{ *baseStore }

func (s promotionAlwaysSetsUpdatedAt) PromoteThread(ctx context.Context, threadID string) error {
	if err := s.Store.PromoteThread(ctx, threadID); err != nil {
		return err
	}
	return s.UpdateThread(ctx, threadID, spec.ThreadPatch{})
}

type listsByCreation struct{ *baseStore }

func (s listsByCreation) ListThreads(ctx context.Context, actorRef string, limit *int) ([]spec.Thread, error) {
	threads, err := s.Store.ListThreads(ctx, actorRef, limit)
	slices.SortStableFunc(threads, func(a, b spec.Thread) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return threads, err
}

type previewTruncatesByBytes struct{ *baseStore }

func (s previewTruncatesByBytes) ListThreads(ctx context.Context, actorRef string, limit *int) ([]spec.Thread, error) {
	threads, err := s.Store.ListThreads(ctx, actorRef, limit)
	return editItems(threads, func(t *spec.Thread) {
		t.LastMessagePreview = t.LastMessagePreview[:min(len(t.LastMessagePreview), spec.PreviewLength)]
	}), err
}

type renamesDeletedThread struct{ *baseStore }

func (s renamesDeletedThread) SetTitle(ctx context.Context, threadID, title string) error {
	err := s.Store.SetTitle(ctx, threadID, title)
	if errors.Is(err, spec.ErrNotFound) && s.SoftDeleteThread(ctx, threadID) == nil {
		return nil
	}
	return err
}

type forkKeepsFeedback struct{ *baseStore }

func (s forkKeepsFeedback) ForkThread(ctx context.Context, fork spec.Fork) (spec.Thread, error) {
	source, _ := s.GetThread(ctx, fork.ThreadID)
	thread, err := s.Store.ForkThread(ctx, fork)
	copied, _ := s.GetThread(ctx, thread.ID)
	for i := range min(len(copied.Messages), len(source.Messages)) {
		if feedback := source.Messages[i].Feedback; feedback != nil {
			_ = s.SetMessageFeedback(ctx, copied.Messages[i].ID, feedback)
		}
	}
	return thread, err
}

type clearsAnyActiveRun struct{ *baseStore }

func (s clearsAnyActiveRun) ClearActiveStream(ctx context.Context, threadID, runID string) (bool, error) {
	cleared, err := s.Store.ClearActiveStream(ctx, threadID, runID)
	if err == nil && !cleared {
		_ = s.SetActiveStream(ctx, threadID, "")
	}
	return cleared, err
}
