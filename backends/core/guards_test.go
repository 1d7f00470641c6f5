package core_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// newGuardRecorder returns a driver, and a pointer to the guards of its last write.
func newGuardRecorder() (d *interceptingDriver, last *driver.Guards) {
	last = new(driver.Guards)
	return &interceptingDriver{Driver: memory.Driver(), onApply: func(_ []driver.Write, guards driver.Guards) { *last = guards }}, last
}

// A search that finds nothing to do only because of an earlier call in its group
// takes effect at the commit, and must not miss a call recorded since the snapshot.
func TestSearchWithoutWritesIsGuardedInGroup(t *testing.T) {
	rejection := func(scope spec.Scope) spec.ToolCallUpdate {
		return spec.ToolCallUpdate{ToolCallID: "c", Scope: scope, Status: spec.CallRejected}
	}
	for name, search := range map[string]func(context.Context, spec.Store) error{
		"UpdateToolCall": func(ctx context.Context, store spec.Store) error {
			_, err := store.UpdateToolCall(ctx, rejection(spec.InRun("r")))
			return err
		},
		"FailUnsettledToolCalls": func(ctx context.Context, store spec.Store) error {
			_, err := store.FailUnsettledToolCalls(ctx, "r", "gone")
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				d, last := newGuardRecorder()
				ctx, store := t.Context(), openStore(t, d)
				mustSucceed(store.CreateThread(ctx, spec.ThreadInput{ID: "u", Actor: ana}))
				mustSucceed(store.AppendMessage(ctx, "u", newUserMessage("m", "hi")))
				panicOnError(store.RecordToolCall(ctx, spec.ToolCallStart{
					ToolCallID: "c", MessageID: "m", RunID: "r", ToolType: spec.ToolAction, Status: spec.CallPendingApproval,
				}))
				panicOnError(errors.Join(runQueuedCalls(t, d, store,
					func() error {
						_, err := store.UpdateToolCall(ctx, rejection(spec.InMessage("m")))
						return err
					},
					func() error { return search(ctx, store) },
				)...))

				if !slices.Contains(last.Locks, "r") {
					t.Errorf("the group locked %q, expected the run", last.Locks)
				}
			})
		})
	}
}

func TestWritesDeclareGuards(t *testing.T) {
	d, last := newGuardRecorder()
	ctx, store := t.Context(), openStore(t, d)
	expectGuards := func(after string, globalLockMode driver.Gate, expectedReadSet ...string) {
		t.Helper()
		var readSet []string
		for _, ref := range last.Pins {
			readSet = append(readSet, ref.Table.Name+" "+ref.Key[0].Str())
		}
		if last.Gate != globalLockMode || !slices.Equal(readSet, expectedReadSet) {
			t.Errorf("after %s: global lock mode %d and read set %q, expected %d and %q", after, last.Gate, readSet, globalLockMode, expectedReadSet)
		}
	}
	mustSucceed(store.CreateThread(ctx, spec.ThreadInput{ID: "t", Actor: ana}))
	expectGuards("a new thread, which an erasure would select", driver.GateShared)
	mustSucceed(store.AppendMessage(ctx, "t", newUserMessage("m", "hi")))
	expectGuards("an append, which writes its thread", driver.GateFree)
	panicOnError(store.SetMessageFeedback(ctx, "m", &spec.Feedback{Value: spec.RatingUp}))
	expectGuards("a patch, which only reads its thread", driver.GateFree, "threads t")
	panicOnError(store.SoftDeleteThread(ctx, "t"))
	expectGuards("a deletion, which a purge would select", driver.GateShared)
	mustSucceed(store.EraseActor(ctx, spec.Erasure{ActorRef: ana.ID}))
	expectGuards("an erasure", driver.GateExclusive)
	mustSucceed(store.Flush(ctx, spec.StreamInput{ID: "s", Lifecycle: spec.Ephemeral}, spec.NewRing(1)))
	mustSucceed(store.Sweep(ctx, spec.Sweep{Now: time.Now().AddDate(1, 0, 0)}))
	expectGuards("a sweep", driver.GateExclusive)
}
