package mutants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

var callMutants = []mutant{
	newMutant[patchesInTwoStatements](spec.RuleAtomicCall),
	newMutant[readUpdatesThread](spec.RulePureReads),
	newMutant[readingOpensStream](spec.RulePureReads),
	newMutant[sortsCallersBatch](spec.RuleNoAliasing),
	newMutant[sharesCachedTurns](spec.RuleNoAliasing),
	newMutant[errorQuotesContent](spec.RuleErrors),
	newMutant[errorOmitsOperation](spec.RuleErrors),
	newMutant[ignoresContext](spec.RuleCancellation),
	newMutant[succeedsAfterClose](spec.RuleClosed),
	newMutant[secondCloseFails](spec.RuleClosed),
	newDriverMutant(spec.RuleCorruption, func(string) *readsNegativeAsZero { return &readsNegativeAsZero{memory.Driver()} }).setTrigger(triggerFault),
	newSQLiteMutant[cachesThreadsPerHandle](spec.RuleLinearizable),
}

type patchesInTwoStatements struct{ *baseStore }

func (s patchesInTwoStatements) UpdateThread(ctx context.Context, threadID string, patch spec.ThreadPatch) error {
	if patch.Title != nil {
		_ = s.SetTitle(ctx, threadID, *patch.Title)
	}
	return s.Store.UpdateThread(ctx, threadID, patch)
}

type readUpdatesThread struct{ *baseStore }

func (s readUpdatesThread) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	defer func() { _ = s.UpdateThread(ctx, threadID, spec.ThreadPatch{}) }()
	return s.Store.GetThread(ctx, threadID)
}

type readingOpensStream struct{ *baseStore }

func (s readingOpensStream) ChunksSince(ctx context.Context, stream string, from int64, limit *int) (spec.Slice, error) {
	slice, err := s.Store.ChunksSince(ctx, stream, from, limit)
	if err == nil {
		_, err = s.OpenStream(ctx, spec.StreamInput{ID: stream, Lifecycle: spec.LongLived})
	}
	return slice, err
}

type sortsCallersBatch struct{ *baseStore }

func (s sortsCallersBatch) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	slices.SortStableFunc(chunks, func(a, b spec.Chunk) int { return cmp.Compare(a.Offset, b.Offset) })
	return s.Store.RecordChunks(ctx, stream, chunks)
}

type sharesCachedTurns struct{ *baseStore }

func (s sharesCachedTurns) ReadTurns(ctx context.Context, stream string) ([]spec.Turn, error) {
	turns, err := s.Store.ReadTurns(ctx, stream)
	if cached, ok := loadState[[]spec.Turn](s.baseStore, stream); ok && len(cached) == len(turns) {
		return cached, err
	}
	s.state.Store(stream, turns)
	return turns, err
}

type errorQuotesContent struct{ *baseStore }

func (s errorQuotesContent) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	message, err := s.Store.AppendMessage(ctx, threadID, input)
	if detail, ok := errors.AsType[*spec.Error](err); ok {
		detail.Err = fmt.Errorf("inserting %q: %w", input.Content, detail.Err)
	}
	return message, err
}

type errorOmitsOperation struct{ *baseStore }

func (s errorOmitsOperation) GetRun(ctx context.Context, runID string) (spec.Run, error) {
	run, err := s.Store.GetRun(ctx, runID)
	return run, errors.Unwrap(err)
}

type ignoresContext struct{ *baseStore }

func (s ignoresContext) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	return s.Store.RecordRunEnd(context.WithoutCancel(ctx), end)
}

type succeedsAfterClose struct{ *baseStore }

func (s succeedsAfterClose) CountStreams(ctx context.Context) (int, error) {
	count, err := s.Store.CountStreams(ctx)
	if errors.Is(err, spec.ErrClosed) {
		return 0, nil
	}
	return count, err
}

type secondCloseFails struct{ *baseStore }

func (s secondCloseFails) Close() error {
	if _, alreadyClosed := s.state.Swap("closed", true); alreadyClosed {
		return errors.New("already closed")
	}
	return s.Store.Close()
}

type readsNegativeAsZero struct{ driver.Driver }

func (d *readsNegativeAsZero) View(ctx context.Context, read func(driver.Reader) error) error {
	return d.Driver.View(ctx, func(r driver.Reader) error { return read(unsignedReader{r}) })
}

type unsignedReader struct{ driver.Reader }

func (r unsignedReader) Get(table *driver.Table, keys ...driver.Key) ([]driver.Row, error) {
	rows, err := r.Reader.Get(table, keys...)
	return editItems(rows, func(row *driver.Row) { *row = clampNegativeIntegers(table, *row) }), err
}

func (r unsignedReader) Scan(rows driver.Range, visit func(driver.Row) bool) error {
	return r.Reader.Scan(rows, func(row driver.Row) bool { return visit(clampNegativeIntegers(rows.Index.Table, row)) })
}

func clampNegativeIntegers(table *driver.Table, row driver.Row) driver.Row {
	row = slices.Clone(row)
	for i, value := range row {
		if table.Columns[i].Type == driver.Int && value.Int() < 0 {
			row[i] = driver.Integer(0)
		}
	}
	return row
}

type cachesThreadsPerHandle struct{ *baseStore }

func (s cachesThreadsPerHandle) GetThread(ctx context.Context, threadID string) (spec.ThreadDetail, error) {
	thread, err := s.Store.GetThread(ctx, threadID)
	if cached, ok := loadState[int](s.baseStore, threadID); ok && cached < len(thread.Messages) {
		thread.Messages = thread.Messages[:cached]
	}
	s.state.Store(threadID, len(thread.Messages))
	return thread, err
}

func (s cachesThreadsPerHandle) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	s.state.Delete(threadID)
	return s.Store.AppendMessage(ctx, threadID, input)
}
