// Package crash checks what a store retains when its process is killed, and how
// processes share a store.
package crash

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/child"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/workload"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// The number of kills of each check in a default run. A longer run keeps the proportions.
const (
	largeChangeKills = workload.DefaultLargeChangeCount
	generatedKills   = 4
	writerKills      = 14 // about two in five occur during a commit
	openKills        = 2
	stuckRunKills    = 1
	defaultKills     = largeChangeKills + generatedKills + writerKills + openKills + stuckRunKills
)

// ListChecks returns the slowest check first: recovery from a large change mostly waits.
func ListChecks() []check.Check {
	return []check.Check{
		newKillCheck("large-changes", spec.RuleLargeChanges, largeChangeKills, 12, killDuringLargeChange),
		newKillCheck("generated-calls", spec.RuleDurable, generatedKills, 2, killDuringGeneratedCalls),
		newKillCheck("concurrent-writers", spec.RuleDurable, writerKills, 7, killDuringWrites),
		newKillCheck("first-open", spec.RuleDurable, openKills, 2, killDuringFirstOpen),
		newKillCheck("stuck-run", spec.RuleDurable, stuckRunKills, 2, killDuringRun),
		newProcessCheck("open-and-append-together", spec.RuleLinearizable, openAndAppendConcurrently),
		newProcessCheck("follow-another", spec.RuleFollow, followOtherProcess),
	}
}

// newKillCheck returns a check that calls run for its share of env.Kills.
func newKillCheck(name string, rule spec.Rule, defaultCount, concurrency int, run func(f *check.Fixture, index int)) check.Check {
	return check.Check{
		Kind: "crash", Name: name, Rules: []spec.Rule{rule}, Needs: check.Persistent | check.Children,
		Run: func(ctx context.Context, env *check.Env) error {
			count := (cmp.Or(env.Kills, defaultKills)*defaultCount + defaultKills - 1) / defaultKills
			return env.RunFixtureCases(ctx, rule, count, concurrency, run)
		},
	}
}

func killDuringGeneratedCalls(f *check.Fixture, index int) {
	random, focuses := f.Env.NewRand(index), gen.ListFocuses()
	plan := gen.Plan{Focus: focuses[random.IntN(len(focuses))], Steps: 80}
	killAtRandomWrite(f, workload.NewGenerated(plan, f.Env.GetCaseSeed(index)), random)
}

func killDuringWrites(f *check.Fixture, index int) {
	killAtRandomWrite(f, workload.NewWriters(4, 4), f.Env.NewRand(index))
}

func killAtRandomWrite(f *check.Fixture, w workload.Workload, random *rand.Rand) {
	killAndReopen(f, f.NewScratchLocation(), w, child.Kill{WriteNumber: 1 + random.IntN(w.CountWrites()+1), WriteFraction: random.Float64()})
}

// killDuringLargeChange times the kill by the import in the setup, which takes
// about as long as a change to all the imported rows.
func killDuringLargeChange(f *check.Fixture, index int) {
	changes := workload.NewLargeChanges(2100)
	change := changes[index%len(changes)]
	if _, isImport := change.Call.(script.Import); isImport {
		change.Setup = workload.NewSetup(change.Call, build.NewErasure(workload.Owner))
	}
	kill := child.Kill{WriteNumber: 1, WriteFraction: 0.2 + 0.7*f.Env.NewRand(index).Float64()}
	killAndReopen(f, f.NewScratchLocation(), workload.NewSequential(change.Setup, change.Call), kill)
}

// killDuringFirstOpen times the kill by the first open of another location.
func killDuringFirstOpen(f *check.Fixture, index int) {
	location := f.NewEmptyLocation()
	started := time.Now()
	f.OpenHandle(location)
	kill := child.Kill{Delay: time.Duration(f.Env.NewRand(index).Float64() * float64(time.Since(started)))}
	killAndReopen(f, f.NewEmptyLocation(), workload.Workload{Workers: [][]script.Step{workload.NewSetup(build.NewThread("first"))}}, kill)
}

// killDuringRun kills a process in the middle of a turn, and then recovers the run
// as an application would.
func killDuringRun(f *check.Fixture, _ int) {
	const threadID, runID = build.Ana, build.Ana + "-0"
	calls := []script.Call{build.NewThread(threadID), script.ClaimActiveStream{ThreadID: threadID, RunID: runID}}
	calls = append(calls, workload.NewTurnCalls(threadID, 0)[:4]...)
	killAndReopen(f, f.NewScratchLocation(), workload.NewSequential(workload.NewSetup(), calls...), child.Kill{WriteNumber: math.MaxInt})

	running := f.GetResult[spec.Page[spec.Run]](script.PageRuns{Status: spec.RunRunning}).Items
	if len(running) != 1 || running[0].RunID != runID {
		f.Failf("the running runs are %v, expected only %s", running, runID)
	}
	f.ExpectResult(build.NewRunEnd(runID, spec.RunFailed), true)
	f.ExpectResult(script.FailUnsettledToolCalls{RunID: runID, Reason: "the process was killed"}, 1)
	f.ExpectResult(script.ClaimActiveStream{ThreadID: threadID, RunID: "next", Replacing: runID}, true)
}

// killAndReopen runs w in a child process that kills itself. It then opens location
// as the primary handle, which must have every acknowledged step and accept a write.
func killAndReopen(f *check.Fixture, location string, w workload.Workload, kill child.Kill) {
	replies := child.StartProcess(f, location, w, &kill).RunWorkload()
	history := workload.History{Applied: slices.Clone(w.Setup)}
	var inFlight []string
	for worker, steps := range w.Workers {
		acknowledged := len(replies[worker])
		history.Applied = append(history.Applied, steps[:acknowledged]...)
		if acknowledged < len(steps) {
			history.Indeterminate = append(history.Indeterminate, steps[acknowledged])
			inFlight = append(inFlight, steps[acknowledged].Op())
		}
	}
	for _, reply := range slices.Concat(replies...) {
		if reply.Kind == spec.KindStorage || reply.Kind == spec.ErrOutcomeUnknown {
			f.Failf("a call failed before the kill: %s", reply.Message)
		}
	}

	f.After = fmt.Sprintf("a kill with %d calls acknowledged and %s in flight", len(history.Applied), cmp.Or(strings.Join(inFlight, ", "), "none"))
	ctx, cancel := context.WithTimeout(f.Context, check.LongTimeout)
	f.Context = ctx
	f.AddCleanup(func() error { cancel(); return nil })
	f.OpenSession(location)
	history.ExpectState(f)
	f.RunCalls(build.NewOwnedThread("survivor", "survivor"))
	f.RecordCase(len(history.Applied))
}

func newProcessCheck(name string, rule spec.Rule, run func(*check.Fixture)) check.Check {
	return check.Check{
		Kind: "processes", Name: name, Rules: []spec.Rule{rule}, Needs: check.Persistent | check.Shared | check.Children,
		Run: func(ctx context.Context, env *check.Env) error { return env.RunFixture(ctx, rule, run) },
	}
}

// openAndAppendConcurrently starts processes that open one new location
// simultaneously, race to create a thread, and append to it.
func openAndAppendConcurrently(f *check.Fixture) {
	const processCount, appendCount = 8, 10
	f.After = fmt.Sprint(processCount, " processes opened a new store concurrently")
	location, processes := f.NewEmptyLocation(), make([]*child.Process, processCount)
	f.RunClients(processCount, func(i int) {
		calls := append([]script.Call{build.NewThread("t")}, workload.NewAppends(i, appendCount)...)
		processes[i] = child.StartProcess(f, location, workload.NewSequential(nil, calls...), nil)
	})
	var createdCount atomic.Int64
	f.RunClients(processCount, func(i int) {
		replies := processes[i].RunWorkload()[0]
		if replies[0].Kind == "" {
			createdCount.Add(1)
		}
		for index, reply := range replies {
			if reply.Kind != "" && (index > 0 || reply.Kind != spec.ErrExists) {
				f.Failf("a call failed: %s", reply.Message)
			}
		}
	})
	f.ExpectEqual("the number of processes that created the thread", createdCount.Load(), int64(1))
	f.RecordCase(processCount * (1 + appendCount))
	f.OpenSession(location)
	workload.ExpectAppends(f, f.Store(), processCount, appendCount)
}

// followOtherProcess lets a second process write only after the follower has read
// the first chunk, so the follower needs a notification or a poll to get the others.
func followOtherProcess(f *check.Fixture) {
	stream := spec.StreamInput{ID: "s", Lifecycle: spec.Ephemeral}
	var actual, expected []spec.Event
	var calls []script.Call
	for offset := range int64(20) {
		chunk := spec.Chunk{Offset: offset, Text: fmt.Sprint("chunk ", offset)}
		expected = append(expected, spec.Event{Chunk: chunk})
		calls = append(calls, build.NewChunkBatch(stream, chunk))
	}
	f.OpenScratchStore()
	f.RunCalls(calls[0])
	writer := child.StartProcess(f, f.Location, workload.Workload{Setup: build.NewSteps(append(calls[1:], build.NewFlush(stream, 0))...)}, nil)

	f.After = "another process recorded and flushed a stream"
	ctx, cancel := context.WithTimeout(f.Context, check.CallTimeout)
	defer cancel()
	firstEvent := make(chan struct{})
	f.RunClients(2, func(client int) {
		if client == 1 {
			select {
			case <-firstEvent:
				writer.RunWorkload()
			case <-ctx.Done():
			}
			return
		}
		for event, err := range f.Store().Follow(ctx, stream.ID, 0) {
			f.ExpectSuccess(fmt.Sprint("Follow, at event ", len(actual), ","), err)
			if actual = append(actual, event); len(actual) == 1 {
				close(firstEvent)
			}
		}
	})
	f.ExpectEqual("the follower's events", actual, expected)
	f.RecordCase(len(calls) + 2)
}
