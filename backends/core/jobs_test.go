package core_test

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// longRowCount is enough rows for a job of three steps.
const longRowCount = 2500

// openTwoHandles opens a store twice, and gives it a long thread "t" and a long stream "s".
func openTwoHandles(t *testing.T) (d *interceptingDriver, worker, other spec.Store) {
	t.Helper()
	d = &interceptingDriver{Driver: memory.Driver()}
	worker, other = openStore(t, d), openStore(t, &interceptingDriver{Driver: d.Driver, isShared: true})
	mustSucceed(worker.CreateThread(t.Context(), spec.ThreadInput{ID: "t", Actor: ana}))
	for i := range longRowCount {
		mustSucceed(worker.AppendMessage(t.Context(), "t", newUserMessage(fmt.Sprint("m", i), "hi")))
		mustSucceed(worker.RecordChunks(t.Context(), spec.StreamInput{ID: "s"}, []spec.Chunk{{Offset: 2 * int64(i), Text: "x"}})) // a row each
	}
	return d, worker, other
}

// startCall runs a call until it blocks, and returns a function that waits for its result.
func startCall[T any](call func() (T, error)) func() (T, error) {
	var result T
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		result, err = call()
	}()
	synctest.Wait()
	return func() (T, error) {
		<-done
		return result, err
	}
}

func requireNoProblems(t *testing.T, store spec.Store) {
	t.Helper()
	if problems := mustSucceed(store.Verify(t.Context())); problems != nil {
		t.Errorf("Verify found %v", problems)
	}
}

func TestStalledForkIsRolledBackAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, worker, other := openTwoHandles(t)
		resume := blockUpdate(&d.beforeUpdate, 2)
		forked := startCall(func() (spec.Thread, error) {
			return worker.ForkThread(t.Context(), spec.Fork{ThreadID: "t", FromMessageID: fmt.Sprint("m", longRowCount-1), ID: "copy"})
		})

		startTime := time.Now()
		if listed := mustSucceed(other.ListThreads(t.Context(), "ana", nil)); len(listed) != 1 || time.Since(startTime) > 0 {
			t.Errorf("a reader saw %d threads after %v; expected the source alone, at once", len(listed), time.Since(startTime))
		}
		panicOnError(other.SetTitle(t.Context(), "t", "renamed"))
		requireNoProblems(t, other)

		resume()
		if title, copied := mustSucceed(forked()).Title, len(mustSucceed(other.GetThread(t.Context(), "copy")).Messages); title != "renamed" || copied != longRowCount {
			t.Errorf("the fork is %q with %d messages; expected the new title and %d", title, copied, longRowCount)
		}
		requireNoProblems(t, other)
	})
}

func TestStalledTruncationIsResumed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, worker, other := openTwoHandles(t)
		resume := blockUpdate(&d.beforeUpdate, 2)
		dropped := startCall(func() (int, error) { return worker.TruncateBefore(t.Context(), "s", 2*(longRowCount-1)) })

		if remaining := mustSucceed(other.GetStream(t.Context(), "s")).ChunkCount; remaining != 1 {
			t.Errorf("a reader saw %d chunks, expected 1", remaining)
		}
		resume()
		if _, err := dropped(); !errors.Is(err, spec.ErrOutcomeUnknown) {
			t.Errorf("the stalled call returned %v; expected outcome_unknown, because its count is incomplete", err)
		}
		requireNoProblems(t, other)
	})
}

func TestIDOfTruncatedMessageIsReusableDuringJob(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, worker, other := openTwoHandles(t)
		mustSucceed(other.CreateThread(t.Context(), spec.ThreadInput{ID: "u", Actor: ana}))
		resume := blockUpdate(&d.beforeUpdate, 2)
		truncated := startCall(func() (struct{}, error) { return struct{}{}, worker.TruncateFrom(t.Context(), "t", "m0") })

		if _, err := other.AppendMessage(t.Context(), "u", newUserMessage(fmt.Sprint("m", longRowCount-1), "again")); err != nil {
			t.Error(err)
		}
		resume()
		mustSucceed(truncated())
		requireNoProblems(t, other)
	})
}

func TestErasureBlocksOnlyInsertsOfItsActor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, worker, other := openTwoHandles(t)
		for i := range longRowCount {
			mustSucceed(worker.CreateThread(t.Context(), spec.ThreadInput{ID: fmt.Sprint("t", i), Actor: ana}))
		}
		resume := blockUpdate(&d.beforeUpdate, 2)
		erased := startCall(func() (spec.Removed, error) { return worker.EraseActor(t.Context(), spec.Erasure{ActorRef: "ana"}) })

		startTime := time.Now()
		mustSucceed(other.CreateThread(t.Context(), spec.ThreadInput{ID: "b", Actor: spec.Actor{ID: "bob"}}))
		if elapsed := time.Since(startTime); elapsed > 0 {
			t.Errorf("another actor waited %v", elapsed)
		}
		// This id sorts before the erasure's cursor.
		created := startCall(func() (spec.Thread, error) {
			return other.CreateThread(t.Context(), spec.ThreadInput{ID: "a", Actor: ana})
		})
		resume()

		if expected := (spec.Removed{Threads: longRowCount + 1, Messages: longRowCount}); mustSucceed(erased()) != expected {
			t.Errorf("erased %+v, expected %+v", mustSucceed(erased()), expected)
		}
		mustSucceed(created())
		if remaining := mustSucceed(other.ListThreads(t.Context(), "ana", nil)); len(remaining) != 1 {
			t.Errorf("%d threads are left; expected the one made after the erasure", len(remaining))
		}
	})
}

func TestSlowImportIsNotTakenOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, source, _ := openTwoHandles(t)
		d := &interceptingDriver{Driver: memory.Driver()}
		worker, other := openStore(t, d), openStore(t, &interceptingDriver{Driver: d.Driver, isShared: true})
		imported := startCall(func() (struct{}, error) {
			return struct{}{}, worker.Import(t.Context(), func(yield func(spec.Record, error) bool) {
				time.Sleep(5 * time.Minute)
				source.Export(t.Context())(yield)
			})
		})

		if _, err := other.CreateThread(t.Context(), spec.ThreadInput{ID: "t", Actor: ana}); !errors.Is(err, spec.ErrExists) {
			t.Errorf("actual %v; expected exists, after waiting for the import", err)
		}
		mustSucceed(imported())
		requireNoProblems(t, other)
	})
}

func TestAbandonedJobIsRecoveredInBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, worker, other := openTwoHandles(t)
		resume := blockUpdate(&d.beforeUpdate, 2)
		deleted := startCall(func() (struct{}, error) { return struct{}{}, worker.DeleteStream(t.Context(), "s") })

		time.Sleep(2 * time.Minute)
		resume() // the first handle's own recovery was blocked too
		startTime := time.Now()
		if n := mustSucceed(other.CountStreams(t.Context())); n != 0 || time.Since(startTime) > 0 {
			t.Errorf("counted %d streams after %v; expected none, at once", n, time.Since(startTime))
		}
		mustSucceed(deleted())
	})
}
