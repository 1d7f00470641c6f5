package core_test

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// remoteDriver reads as an engine across a network does: a scan fetches copies of as
// many rows as its limit allows, even if the visitor stops early.
type remoteDriver struct {
	driver.Driver
	fetchedRowCount int // rows, by views
}

func (d *remoteDriver) View(ctx context.Context, read func(driver.Reader) error) error {
	return d.Driver.View(ctx, func(r driver.Reader) error { return read(remoteReader{r, d}) })
}

func (d *remoteDriver) Update(ctx context.Context, write func(driver.Writer) error) error {
	return d.Driver.Update(ctx, func(w driver.Writer) error { return write(remoteWriter{w}) })
}

type remoteReader struct {
	driver.Reader
	d *remoteDriver
}

func (r remoteReader) Scan(scanRange driver.Range, visit func(driver.Row) bool) error {
	shouldContinue := true
	return r.Reader.Scan(scanRange, func(row driver.Row) bool {
		r.d.fetchedRowCount++
		shouldContinue = shouldContinue && visit(row)
		return true
	})
}

type remoteWriter struct{ driver.Writer }

func (w remoteWriter) Scan(scanRange driver.Range, visit func(driver.Row) bool) error {
	return w.Writer.Scan(scanRange, func(row driver.Row) bool {
		row = slices.Clone(row)
		for i, value := range row {
			if value.Str() != "" {
				row[i] = driver.String(strings.Clone(value.Str()))
			}
		}
		return visit(row)
	})
}

// measureHeapGrowth returns the growth of the live heap between the start of call and its writes.
func (d *interceptingDriver) measureHeapGrowth(call func()) (maxCount int64) {
	getHeapSize := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := getHeapSize()
	d.onApply = func([]driver.Write, driver.Guards) { maxCount = max(maxCount, getHeapSize()-before) }
	defer func() { d.onApply = nil }()
	call()
	return maxCount
}

func TestFollowFetchesEachBlockAtMostTwice(t *testing.T) {
	const blockCount, chunksPerBlock = 190, 256
	d := &remoteDriver{Driver: memory.Driver()}
	store := openStore(t, &interceptingDriver{Driver: d})
	var all spec.Window
	for offset := range int64(blockCount * chunksPerBlock) {
		all.Entries = append(all.Entries, spec.Chunk{Offset: offset, Text: "x"})
	}
	mustSucceed(store.Flush(t.Context(), spec.StreamInput{ID: "s", Lifecycle: spec.Ephemeral}, all))

	var actual []spec.Chunk
	for event, err := range store.Follow(t.Context(), "s", 0) {
		actual = append(actual, mustSucceed(event, err).Chunk)
	}
	if !slices.Equal(actual, all.Entries) || d.fetchedRowCount > 2*blockCount {
		t.Errorf("followed %d of %d chunks by fetching %d rows; the stream has %d", len(actual), len(all.Entries), d.fetchedRowCount, blockCount)
	}
}

func TestLimitedReadCrossesLargeHoles(t *testing.T) {
	store := openStore(t, &interceptingDriver{Driver: memory.Driver()})
	var all []spec.Chunk
	for _, offset := range []int64{0, 1, 258, 259, 260, 5000, 5002, 9000} {
		all = append(all, spec.Chunk{Offset: offset, Text: "x"})
	}
	mustSucceed(store.RecordChunks(t.Context(), spec.StreamInput{ID: "s"}, all))
	for i, first := range all {
		for limit := range len(all) + 1 {
			actual, end := mustSucceed(store.ChunksSince(t.Context(), "s", first.Offset, &limit)), min(i+limit, len(all))
			if !slices.Equal(actual.Entries, all[i:end]) || actual.More != (end < len(all)) {
				t.Errorf("%d from %d: actual %+v", limit, first.Offset, actual)
			}
		}
	}
}

func TestWriteDoesNotRetainScannedRows(t *testing.T) {
	const rows, allowed = 32, 8 << 20
	large := strings.Repeat("7", 1<<20)
	d := &interceptingDriver{Driver: &remoteDriver{Driver: memory.Driver()}}
	ctx, store := t.Context(), openStore(t, d)

	t.Run("filling holes", func(t *testing.T) {
		var oldChunks []spec.Chunk
		for i := range int64(rows) {
			mustSucceed(store.RecordChunks(ctx, spec.StreamInput{ID: "s"}, []spec.Chunk{{Offset: 2*i + 1, Text: large}}))
			oldChunks = append(oldChunks, spec.Chunk{Offset: 2 * i})
		}
		if retainedBytes := d.measureHeapGrowth(func() { mustSucceed(store.RecordChunks(ctx, spec.StreamInput{ID: "s"}, oldChunks)) }); retainedBytes > allowed {
			t.Errorf("retained %d MiB", retainedBytes>>20)
		}
	})
	t.Run("failing a run's calls", func(t *testing.T) {
		mustSucceed(store.CreateThread(ctx, spec.ThreadInput{ID: "t", Actor: ana}))
		mustSucceed(store.AppendMessage(ctx, "t", newUserMessage("m", "hi")))
		call := spec.ToolCallStart{ToolCallID: "pending", MessageID: "m", RunID: "r", ToolType: spec.ToolAction, Status: spec.CallPendingApproval}
		panicOnError(store.RecordToolCall(ctx, call))
		call.Status, call.ToolName = spec.CallExecuted, large
		for range rows {
			call.ToolCallID += "+"
			panicOnError(store.RecordToolCall(ctx, call))
		}
		if retainedBytes := d.measureHeapGrowth(func() { mustSucceed(store.FailUnsettledToolCalls(ctx, "r", "gone")) }); retainedBytes > allowed {
			t.Errorf("retained %d MiB", retainedBytes>>20)
		}
	})
}
