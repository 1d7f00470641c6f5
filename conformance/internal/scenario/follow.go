package scenario

import (
	"context"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var followScenarios = []scenario{
	{"follow-a-completed-stream", spec.RuleFollow, func(f *fixture) {
		f.RunCalls(newFlushAt(ephemeral, 9, 2, 3, 6))
		f.ExpectResult(script.Follow{Stream: "s"}, []spec.Event{newGap(0, 2), newEvent(2), newEvent(3), newGap(4, 2), newEvent(6), newGap(7, 2)})
		f.ExpectResult(script.Follow{Stream: "s", From: 3, Limit: 1}, []spec.Event{newEvent(3)})
		f.ExpectResult(script.Follow{Stream: "s", From: 20}, []spec.Event{})
	}},
	{"follow-live", spec.RuleFollow, func(f *fixture) { f.expectLiveEvents(f.getStore()) }},
	{"slow-follower-holds-up-nobody", spec.RuleFollow, func(f *fixture) {
		const batchCount, batchSize = 5, 500
		f.RunCalls(newBatchAt(ephemeral, 0))
		reader := f.startFollower(f.Context, f.getStore())
		reader.expectEvents(newEvent(0))
		for i := range batchCount {
			f.RunCalls(newBatchAt(ephemeral, makeRange(1+i*batchSize, 1+(i+1)*batchSize)...))
		}
		f.RunCalls(newFlushAt(ephemeral, 0))
		reader.expectEvents(mapSlice(makeRange(1, 1+batchCount*batchSize), newEvent)...)
		reader.expectEnd("")
	}},
	{"followed-stream-is-removed", spec.RuleFollow, func(f *fixture) {
		reader := f.startIdleFollower(f.Context)
		f.RunCalls(script.DeleteStream{Stream: "s"})
		reader.expectEnd(spec.ErrNotFound)
	}},
	{"follower-is-cancelled", spec.RuleCancellation, func(f *fixture) {
		ctx, cancel := context.WithCancel(f.Context)
		defer cancel()
		reader := f.startIdleFollower(ctx)
		cancel()
		reader.expectEnd(spec.KindCanceled)
	}},
	{"closing-ends-followers", spec.RuleClosed, func(f *fixture) {
		reader := f.startIdleFollower(f.Context)
		f.Closed = true
		f.ExpectSuccess("Close", f.getStore().Close())
		reader.expectEnd(spec.ErrClosed)
	}},
}

var sharedScenarios = []scenario{
	{"follow-through-another-handle", spec.RuleFollow, func(f *fixture) { f.expectLiveEvents(f.openSecondHandle()) }},
	{"another-handle-removes-a-followed-stream", spec.RuleFollow, func(f *fixture) {
		otherHandle := f.openSecondHandle()
		reader := f.startFollower(f.Context, f.getStore()) // before the stream exists
		f.RunCalls(newBatchAt(longLived, 0))
		reader.expectEvents(newEvent(0))
		f.RunCallsOn(otherHandle, script.DeleteStream{Stream: "s"})
		reader.expectEnd(spec.ErrNotFound)
	}},
	{"another-handle-appends-mid-run", spec.RuleLinearizable, func(f *fixture) {
		otherHandle := f.openSecondHandle()
		f.createThread("t", "m1")
		f.RunCallsOn(otherHandle, build.NewMessage("t", "m2"))
		f.RunCalls(build.NewMessage("t", "m3"))
		f.expectMessageOrder("t", "m1 m2 m3")
		f.expectIDs("the other handle's view",
			getMessageIDs(f.GetResultOn[spec.ThreadDetail](otherHandle, script.GetThread{ThreadID: "t"}).Messages), "m1 m2 m3")
	}},
}

func (f *fixture) expectLiveEvents(store spec.Store) {
	reader := f.startFollower(f.Context, store) // before the stream exists
	f.RunCalls(newBatchAt(ephemeral, 0))
	reader.expectEvents(newEvent(0))
	f.RunCalls(newBatchAt(ephemeral, 0, 3))
	reader.expectEvents(newGap(1, 2), newEvent(3))
	f.RunCalls(newBatchAt(ephemeral, 1), newBatchAt(ephemeral, 4)) // Offset 1 arrives after the follower skipped it.
	reader.expectEvents(newEvent(4))
	f.RunCalls(newFlushAt(ephemeral, 7, 5))
	reader.expectEvents(newEvent(5), newGap(6, 1))
	reader.expectEnd("")
}

func newEvent(offset int64) spec.Event { return spec.Event{Chunk: newChunks(offset)[0]} }

func newGap(offset, count int64) spec.Event {
	return spec.Event{Offset: offset, Skipped: count}
}

// A follower follows stream s from offset 0, and blocks until its next event is read.
type follower struct {
	*fixture
	results chan script.Result
}

func (f *fixture) startFollower(ctx context.Context, store spec.Store) follower {
	reader := follower{f, make(chan script.Result)}
	f.CallCount.Add(1)
	go func() {
		defer close(reader.results)
		for event, err := range store.Follow(ctx, "s", 0) {
			select {
			case reader.results <- script.Result{OK: event, Err: err}:
			case <-f.Context.Done():
				return
			}
		}
	}()
	return reader
}

// startIdleFollower returns a follower that has read every chunk of an open stream.
func (f *fixture) startIdleFollower(ctx context.Context) follower {
	f.RunCalls(newBatchAt(longLived, 0))
	reader := f.startFollower(ctx, f.getStore())
	reader.expectEvents(newEvent(0))
	return reader
}

// readNext returns the zero Result once the follower has ended.
func (reader follower) readNext() (result script.Result) {
	select {
	case result = <-reader.results:
	case <-time.After(check.CallTimeout):
		reader.ReportMismatch("the follower is blocked", "no event for "+check.CallTimeout.String(), "an event or the end")
	}
	return result
}

func (reader follower) expectEvents(events ...spec.Event) {
	for _, expected := range events {
		result := reader.readNext()
		reader.ExpectSuccess("Follow", result.Err)
		reader.ExpectEqual("the follower's next event", result.OK, expected)
	}
}

// expectEnd requires an error of kind, unless kind is empty, and then the end of the sequence.
func (reader follower) expectEnd(kind spec.Kind) {
	if kind != "" {
		reader.ExpectErrorKind("Follow", reader.readNext().Err, kind)
	}
	if result := reader.readNext(); result != (script.Result{}) {
		reader.ReportMismatch("the follower did not end", result, "the end")
	}
}
