package bench

import (
	"context"
	"slices"

	"github.com/agentstore/agentstore/internal/bench/baseline"
	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

const (
	streamID   = "0199f3a2-6c1e-7b40-9d52-3e8a41c07f15"
	tailLength = 100
)

// A transcript is one long stream of sample chunks.
type transcript struct {
	initialLength int // after populateStore
	length        int
}

// populateStore records the last tailLength chunks individually, as a live producer does, so that a
// store that packs a batch into one row cannot read them all from one row.
func (t *transcript) populateStore(ctx context.Context, store baseline.Store) (err error) {
	for err == nil && t.length < t.initialLength {
		if err = ctx.Err(); err == nil {
			err = t.recordChunks(ctx, store, max(min(t.initialLength-tailLength-t.length, 1000), 1))
		}
	}
	return err
}

func (t *transcript) recordChunks(ctx context.Context, store baseline.Store, count int) error {
	addedCount, err := store.RecordChunks(ctx, spec.StreamInput{ID: streamID}, sample.NewChunks(t.length, count))
	t.length += count
	return checkResult(err, addedCount == count, "RecordChunks")
}

func (t *transcript) verifyStore(ctx context.Context, store baseline.Store) error {
	addedCount, err := store.RecordChunks(ctx, spec.StreamInput{ID: streamID}, []spec.Chunk{{Offset: 1, Text: "again"}})
	if err := checkResult(err, addedCount == 0, "RecordChunks with an existing offset"); err != nil {
		return err
	}
	slice, err := store.ChunksSince(ctx, streamID, 0, nil)
	isComplete := slice.NextOffset == int64(t.length) && slices.Equal(slice.Entries, sample.NewChunks(0, t.length))
	return checkResult(err, isComplete, "ChunksSince during verification")
}

type recordRunner struct {
	transcript
	batchSize int
}

func (r *recordRunner) runOperation(ctx context.Context, store baseline.Store, _ int) error {
	return r.recordChunks(ctx, store, r.batchSize)
}

type resumeRunner struct{ transcript }

func (r *resumeRunner) runOperation(ctx context.Context, store baseline.Store, _ int) error {
	from := r.length - tailLength
	slice, err := store.ChunksSince(ctx, streamID, int64(from), nil)
	return checkResult(err, slice.NextOffset == int64(r.length) && hasExpectedEnds(slice.Entries, tailLength, func(i int, c *spec.Chunk) bool {
		return c.Text == sample.GetText(from+i, sample.ChunkBytes)
	}), "ChunksSince")
}
