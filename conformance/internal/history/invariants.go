package history

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/workload"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// The races in this file have too many clients for a linearizability
// search, so each asserts its own invariants.
const raceClientCount, manyHandleCount = 16, 8

func checkLostUpdate(f *check.Fixture) {
	handles := openHandles(f, defaultHandleCount)
	f.RunCalls(build.NewThread("t"))
	f.RunClients(raceClientCount, func(client int) {
		id := fmt.Sprint("x", client)
		f.RunCallsOn(handles.getHandle(client), build.NewRun(id), workload.NewAppends(client, 1)[0], build.NewOwnedUsage(id, ana, id, 1))
	})
	reader := handles.getHandle(1)
	runs := f.GetResultOn[spec.Page[spec.Run]](reader, script.PageRuns{ThreadID: "t"})
	f.ExpectEqual("the number of concurrently started runs", len(runs.Items), raceClientCount)
	quota := f.GetResultOn[script.Quota](reader, script.QuotaToday{ActorRef: ana, Day: build.Today})
	f.Rule = spec.RuleUsageTotals
	f.ExpectEqual("the sum of concurrently recorded tokens", quota.UsedTokens, int64(raceClientCount))
	f.Rule = spec.RuleLinearizable
	workload.ExpectAppends(f, reader, raceClientCount, 1)
}

// checkManyHandles makes 100 appends through each handle. A default run divides them
// among several clients, so that a store can commit them in groups.
func checkManyHandles(f *check.Fixture) {
	handles, writerCount, appendCount := openHandles(f, manyHandleCount), 20*manyHandleCount, 5
	if f.Env.Large {
		writerCount, appendCount = manyHandleCount, 100
	}
	f.RunCalls(build.NewThread("t"))
	f.RunClients(writerCount, func(client int) { f.RunCallsOn(handles.getHandle(client), workload.NewAppends(client, appendCount)...) })
	workload.ExpectAppends(f, handles.getHandle(1), writerCount, appendCount)
}

// checkConcurrentFirstOpen writes through each handle as soon as it is open, while
// other handles may still be creating the store.
func checkConcurrentFirstOpen(f *check.Fixture) {
	const appendCount = 2
	location := f.NewEmptyLocation()
	var createdCount atomic.Int64
	f.RunClients(manyHandleCount, func(client int) {
		store := f.OpenHandle(location)
		if err := f.TryCallOn(store, build.NewThread("t")).Err; !errors.Is(err, spec.ErrExists) {
			f.ExpectSuccess("createThread", err)
			createdCount.Add(1)
		}
		f.RunCallsOn(store, workload.NewAppends(client, appendCount)...)
	})
	f.ExpectEqual("the number of handles that created the thread", createdCount.Load(), int64(1))
	f.OpenSession(location)
	workload.ExpectAppends(f, f.Store(), manyHandleCount, appendCount)
}

// raceChunks has one chunk for each client.
var raceChunks = build.NewChunkRange(0, raceClientCount, "a")

func checkConcurrentStreamCreation(f *check.Fixture) {
	handles := openHandles(f, defaultHandleCount)
	f.RunClients(raceClientCount, func(client int) {
		f.RunCallsOn(handles.getHandle(client), build.NewChunkBatch(newLongLivedStream("s"), raceChunks[client]))
	})
	reader := handles.getHandle(1)
	f.After = "concurrent calls opened one stream"
	f.ExpectEqual("the number of streams", len(f.GetResultOn[[]spec.Stream](reader, script.ListStreams{})), 1)
	f.ExpectEqual("the chunks", f.GetResultOn[[]spec.Chunk](reader, script.ReadChunks{Stream: "s"}), raceChunks)
}

func checkHighWaterMark(f *check.Fixture) {
	handles := openHandles(f, defaultHandleCount)
	var finishedCount atomic.Int64
	f.RunClients(raceClientCount+2, func(client int) {
		if client < raceClientCount {
			defer finishedCount.Add(1)
			f.RunCallsOn(handles.getHandle(client), build.NewChunkBatch(newLongLivedStream("s"), raceChunks[client]))
			return
		}
		for lowerBound, isLast := int64(0), false; !isLast; time.Sleep(pollInterval) {
			isLast = finishedCount.Load() == raceClientCount
			slice := f.GetResultOn[spec.Slice](handles.getHandle(client), script.ChunksSince{Stream: "s"})
			if n := len(slice.Entries); n > 0 {
				lowerBound = max(lowerBound, slice.Entries[n-1].Offset+1)
			}
			if slice.NextOffset < lowerBound {
				f.ReportMismatch("nextOffset decreased, or is not past the last chunk returned with it", slice.NextOffset, lowerBound)
			}
			lowerBound = slice.NextOffset
		}
	})
	stream := f.GetResultOn[spec.Stream](handles.getHandle(1), script.GetStream{Stream: "s"})
	f.ExpectEqual("nextOffset, chunkCount and byteLength after concurrent writes",
		[]int64{stream.NextOffset, stream.ChunkCount, stream.ByteLength}, []int64{raceClientCount, raceClientCount, raceClientCount})
	f.Rule = spec.RuleVerify
	f.ExpectVerified()
}

func checkReadDuringFlush(f *check.Fixture) {
	handles := openHandles(f, defaultHandleCount)
	for i := range 5 {
		stream := newEphemeralStream(fmt.Sprint("s", i))
		f.RunCalls(build.NewChunkBatch(stream, raceChunks[:2]...))
		var flushed atomic.Bool
		f.RunClients(clientCount, func(client int) {
			if client == 0 {
				defer flushed.Store(true)
				f.RunCalls(build.NewFlush(stream, 0, build.NewChunkRange(0, raceClientCount, "a")...))
				return
			}
			reader := handles.getHandle(client)
			// The loop does not sleep, because pollInterval can exceed the whole flush.
			for isLast := false; !isLast; runtime.Gosched() {
				isLast = flushed.Load()
				if f.GetResultOn[spec.Stream](reader, script.GetStream{Stream: stream.ID}).Status == spec.StreamCompleted {
					chunks := f.GetResultOn[[]spec.Chunk](reader, script.ReadChunks{Stream: stream.ID})
					f.ExpectEqual("the chunks of a stream that was read as completed", chunks, raceChunks)
					return
				}
			}
			f.ReportMismatch("a stream is not completed after its flush returned", spec.StreamOpen, spec.StreamCompleted)
		})
	}
}

// checkExportDuringWrites pauses an export at its first record, changes that record and
// then the later ones, and resumes the export. The only snapshot that starts with that
// record is the state before the writes.
func checkExportDuringWrites(f *check.Fixture) {
	handles, chunks := openHandles(f, defaultHandleCount), build.NewChunkRange(0, 5, "a")
	f.RunCalls(build.NewThreadImport(largeMessageCount), build.NewRun("r"), build.NewUsage("u1", 1),
		build.NewChunkBatch(newLongLivedStream("s1"), chunks[:4]...), build.NewChunkBatch(newLongLivedStream("s2"), chunks[:4]...))
	expected := f.GetExport()
	writes := []script.Call{
		script.SetTitle{ThreadID: "t", Title: "later"},
		script.TruncateFrom{ThreadID: "t", MessageID: lastMessageID},
		build.NewThread("u"),
		build.NewRunEnd("r", spec.RunCompleted),
		build.NewUsage("u2", 1),
		build.NewChunkBatch(newLongLivedStream("s1"), chunks[4]),
		script.DeleteStream{Stream: "s2"},
	}

	var actual []spec.Record
	exportStarted, writesDone := make(chan struct{}), make(chan struct{})
	startWrites := sync.OnceFunc(func() { close(exportStarted) })
	f.RunClients(2, func(client int) {
		if client == 1 {
			defer close(writesDone)
			<-exportStarted
			for i, write := range writes {
				f.RunCallsOn(handles.getHandle(i), write)
			}
			return
		}
		defer startWrites()
		for record, err := range f.Store().Export(f.Context) {
			f.ExpectSuccess("export", err)
			if actual = append(actual, record); len(actual) == 1 {
				startWrites()
				select {
				case <-writesDone:
				case <-time.After(time.Second): // A store may block writers during an export.
				}
			}
		}
	})
	f.ExpectEqual("an export that started before concurrent writes", actual, expected)
}
