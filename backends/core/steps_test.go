package core_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// A step is bounded by rows and by bytes, and is not much smaller than it may be.
func TestJobsWorkInBoundedSteps(t *testing.T) {
	for name, size := range map[string]struct{ messages, bytes int }{"many rows": {12_000, 1}, "large rows": {16, 1 << 20}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, source := t.Context(), openStore(t, &interceptingDriver{Driver: memory.Driver()})
				mustSucceed(source.CreateThread(ctx, spec.ThreadInput{ID: "t", Actor: ana}))
				for i := range size.messages {
					mustSucceed(source.AppendMessage(ctx, "t", newUserMessage(fmt.Sprint("m", i), strings.Repeat("x", size.bytes))))
				}
				d := &interceptingDriver{Driver: memory.Driver()}
				store := openStore(t, d)
				expectSteps := func(job string, minimum int64) {
					t.Helper()
					if steps := d.updateCount.Swap(0); steps < minimum || steps > 15 {
						t.Errorf("%s took %d transactions, expected %d to 15", job, steps, minimum)
					}
				}
				panicOnError(store.Import(ctx, source.Export(ctx)))
				expectSteps("the import", 6)
				mustSucceed(store.ForkThread(ctx, spec.Fork{ThreadID: "t", FromMessageID: fmt.Sprint("m", size.messages-1)}))
				expectSteps("the fork", 4)
				panicOnError(store.TruncateFrom(ctx, "t", "m0"))
				expectSteps("the truncation", 4)
			})
		})
	}
}

// reclaimCountingDriver counts the calls of Reclaim.
type reclaimCountingDriver struct {
	driver.Driver
	callCount int
}

func (d *reclaimCountingDriver) Reclaim(context.Context) error {
	d.callCount++
	return nil
}

func TestRemovalsReclaimTheirBytes(t *testing.T) {
	d := &reclaimCountingDriver{Driver: memory.Driver()}
	ctx, store := t.Context(), openStore(t, &interceptingDriver{Driver: d})
	expectReclaims := func(requests int, after string) {
		t.Helper()
		if d.callCount != requests {
			t.Errorf("%s made %d requests, expected %d", after, d.callCount, requests)
		}
		d.callCount = 0
	}
	mustSucceed(store.CreateThread(ctx, spec.ThreadInput{ID: "t", Actor: ana}))
	for i := range longRowCount {
		mustSucceed(store.AppendMessage(ctx, "t", newUserMessage(fmt.Sprint("m", i), "hi")))
	}
	mustSucceed(store.OpenStream(ctx, spec.StreamInput{ID: "s", Lifecycle: spec.LongLived}))

	panicOnError(store.TruncateFrom(ctx, "t", fmt.Sprint("m", longRowCount-1)))
	expectReclaims(0, "a small truncation")
	panicOnError(store.TruncateFrom(ctx, "t", "m1"))
	expectReclaims(1, "a large truncation")
	panicOnError(store.DeleteStream(ctx, "s"))
	expectReclaims(1, "a stream's deletion")
	mustSucceed(store.EraseActor(ctx, spec.Erasure{ActorRef: "nobody"}))
	expectReclaims(0, "an erasure of nothing")
	mustSucceed(store.EraseActor(ctx, spec.Erasure{ActorRef: ana.ID}))
	expectReclaims(1, "an erasure")
}

func TestRollbackOfAnImportDeletesUncountedChunks(t *testing.T) {
	store := openStore(t, &interceptingDriver{Driver: memory.Driver()})
	const chunkCount = 5000 // more than one step imports
	err := store.Import(t.Context(), func(yield func(spec.Record, error) bool) {
		stream := spec.StreamRecord{ID: "s", Lifecycle: spec.LongLived, Status: spec.StreamOpen, CreatedAt: time.Now(), NextOffset: chunkCount}
		for ok, offset := yield(spec.Record{Stream: &stream}, nil), int64(0); ok && offset < chunkCount; offset++ {
			ok = yield(spec.Record{Chunk: &spec.ChunkRecord{Stream: "s", Offset: offset, Text: "x"}}, nil)
		}
	})
	if !errors.Is(err, spec.ErrInvalid) {
		t.Errorf("Import returned %v, expected invalid", err)
	}
	requireNoProblems(t, store)
}
