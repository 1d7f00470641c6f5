package bench

import (
	"context"
	"reflect"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/internal/bench/baseline"
	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

// A threadSet is a set of threads of sample messages. Each thread has one writer at a time.
type threadSet struct {
	ids           []string
	lengths       []int
	initialLength int // of each thread after populateStore
	actorCount    int
}

func newThreadSet(actorCount, threadsPerActor, length int) *threadSet {
	threadCount := actorCount * threadsPerActor
	return &threadSet{ids: make([]string, threadCount), lengths: make([]int, threadCount), initialLength: length, actorCount: actorCount}
}

func (s *threadSet) getActor(thread int) spec.Actor {
	return spec.Actor{ID: "user-" + strconv.Itoa(thread%s.actorCount)}
}

func (s *threadSet) populateStore(ctx context.Context, store baseline.Store) error {
	return s.forEachThread(func(thread int) error {
		createdThread, err := store.CreateThread(ctx, spec.ThreadInput{Actor: s.getActor(thread), Title: sample.GetTitle(thread)})
		s.ids[thread] = createdThread.ID
		for err == nil && s.lengths[thread] < s.initialLength {
			if err = ctx.Err(); err == nil {
				_, err = s.appendMessage(ctx, store, thread)
			}
		}
		return err
	})
}

func (s *threadSet) forEachThread(visit func(thread int) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for thread := range s.ids {
		group.Go(func() error { return visit(thread) })
	}
	return group.Wait()
}

func (s *threadSet) appendMessage(ctx context.Context, store baseline.Store, thread int) (id string, err error) {
	input := sample.NewMessage(thread, s.lengths[thread])
	message, err := store.AppendMessage(ctx, s.ids[thread], input)
	s.lengths[thread]++
	return message.ID, checkResult(err, message.ID != "" && len(message.Content) == len(input.Content), "AppendMessage")
}

// readWindow reads the latest messages of a thread that has no concurrent writer.
func (s *threadSet) readWindow(ctx context.Context, store baseline.Store, thread int) error {
	window, err := store.LoadThreadForTurn(ctx, s.ids[thread], new(windowLength))
	return checkResult(err, window.HasAssistantMessage && window.Title != "" && s.hasLatestMessages(thread, window.Messages, windowLength), "LoadThreadForTurn")
}

func (s *threadSet) hasLatestMessages(thread int, messages []spec.Message, count int) bool {
	return hasExpectedEnds(messages, count, func(i int, m *spec.Message) bool {
		return m.Content == sample.GetContent(thread, s.lengths[thread]-count+i)
	})
}

func (s *threadSet) verifyStore(ctx context.Context, store baseline.Store) error {
	return s.forEachThread(func(thread int) error {
		detail, err := store.GetThread(ctx, s.ids[thread])
		matches := detail.Title == sample.GetTitle(thread) && len(detail.Messages) == s.lengths[thread]
		for position, message := range detail.Messages {
			expected := sample.NewMessage(thread, position)
			expected.ID = message.ID
			matches = matches && reflect.DeepEqual(message.MessageInput, expected) && !message.CreatedAt.After(detail.UpdatedAt)
		}
		if matches && len(detail.Messages) > 0 {
			latestContent := []rune(detail.Messages[len(detail.Messages)-1].Content)
			matches = detail.LastMessagePreview == string(latestContent[:spec.PreviewLength])
		}
		return checkResult(err, matches, "GetThread during verification")
	})
}

type appendRunner struct{ *threadSet }

func (r appendRunner) runOperation(ctx context.Context, store baseline.Store, caller int) error {
	_, err := r.appendMessage(ctx, store, caller)
	return err
}

type windowRunner struct{ *threadSet }

func (r windowRunner) runOperation(ctx context.Context, store baseline.Store, caller int) error {
	return r.readWindow(ctx, store, caller)
}

type threadRunner struct{ *threadSet }

func (r threadRunner) runOperation(ctx context.Context, store baseline.Store, caller int) error {
	detail, err := store.GetThread(ctx, r.ids[caller])
	return checkResult(err, r.hasLatestMessages(caller, detail.Messages, r.initialLength), "GetThread")
}

type listRunner struct{ *threadSet }

func (r listRunner) runOperation(ctx context.Context, store baseline.Store, _ int) error {
	threads, err := store.ListThreads(ctx, r.getActor(0).ID, nil)
	return checkResult(err, hasExpectedEnds(threads, spec.DefaultPageSize, func(_ int, t *spec.Thread) bool {
		return t.Title != "" && t.LastMessagePreview != ""
	}), "ListThreads")
}

func (r listRunner) verifyStore(ctx context.Context, store baseline.Store) error {
	threads, err := store.ListThreads(ctx, r.getActor(0).ID, new(2*len(r.ids)))
	newestFirst := slices.IsSortedFunc(threads, func(a, b spec.Thread) int { return b.UpdatedAt.Compare(a.UpdatedAt) })
	if err := checkResult(err, newestFirst && len(threads) == len(r.ids), "ListThreads during verification"); err != nil {
		return err
	}
	return r.threadSet.verifyStore(ctx, store)
}

// A mixedRunner limits the rate of its writers, so that a store with faster writes has the same
// load.
type mixedRunner struct {
	*threadSet
	readCount int
}

func (r *mixedRunner) runBackgroundLoad(ctx context.Context, store baseline.Store, stop <-chan struct{}) error {
	return r.forEachThread(func(thread int) error {
		for ticks := time.Tick(time.Second / 250); ; {
			select {
			case <-stop:
				return nil
			case <-ticks:
				if _, err := r.appendMessage(ctx, store, thread); err != nil {
					return err
				}
			}
		}
	})
}

func (r *mixedRunner) runOperation(ctx context.Context, store baseline.Store, _ int) error {
	r.readCount++
	window, err := store.LoadThreadForTurn(ctx, r.ids[r.readCount%len(r.ids)], new(windowLength))
	return checkResult(err, hasExpectedEnds(window.Messages, windowLength, func(_ int, m *spec.Message) bool {
		return len(m.Content) == sample.MessageBytes
	}), "LoadThreadForTurn")
}
