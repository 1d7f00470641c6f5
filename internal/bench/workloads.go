package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/agentstore/agentstore/internal/bench/baseline"
)

// A Workload is one benchmark.
type Workload struct {
	Name, Description string

	callerCount int
	warmupCalls int // untimed calls by each caller
	maxCalls    int // in one run, so that a fast store cannot exhaust memory or disk; 0 is unlimited
	noBaseline  bool
	newRunner   func() workloadRunner
}

// A workloadRunner runs a workload on one store, and tracks the expected contents.
type workloadRunner interface {
	populateStore(context.Context, baseline.Store) error
	// runOperation is the timed call. It checks only the parts of the result that are cheap to check.
	runOperation(ctx context.Context, store baseline.Store, caller int) error
	// verifyStore checks that the store contains exactly the data that was written.
	verifyStore(context.Context, baseline.Store) error
}

// A backgroundLoader is a runner that writes concurrently with its timed calls, until stop is
// closed.
type backgroundLoader interface {
	runBackgroundLoad(ctx context.Context, store baseline.Store, stop <-chan struct{}) error
}

const (
	windowLength  = 20
	streamLength  = 100_000
	chunksPerTurn = 50
)

// ListWorkloads returns all workloads.
func ListWorkloads() []Workload {
	return []Workload{
		{
			Name: "append-16", Description: "append a 1 KiB message; 16 writers on 16 threads",
			callerCount: 16, warmupCalls: 64, maxCalls: 50_000,
			newRunner: func() workloadRunner { return appendRunner{newThreadSet(16, 1, 0)} },
		},
		{
			Name: "append-1", Description: "append a 1 KiB message; one writer",
			callerCount: 1, warmupCalls: 1024, maxCalls: 50_000,
			newRunner: func() workloadRunner { return appendRunner{newThreadSet(1, 1, 0)} },
		},
		{
			Name: "window", Description: "read the newest 20 of 10,000 messages",
			callerCount: 1, warmupCalls: 100,
			newRunner: func() workloadRunner { return windowRunner{newThreadSet(1, 1, 10_000)} },
		},
		{
			Name: "thread", Description: "read all of 1,000 messages",
			callerCount: 1, warmupCalls: 5,
			newRunner: func() workloadRunner { return threadRunner{newThreadSet(1, 1, 1000)} },
		},
		{
			Name: "list", Description: "list 50 of 1,000 threads",
			callerCount: 1, warmupCalls: 100,
			newRunner: func() workloadRunner { return listRunner{newThreadSet(1, 1000, 1)} },
		},
		{
			Name: "record-1", Description: "record one 64-byte chunk on a stream of 100,000",
			callerCount: 1, warmupCalls: 100, maxCalls: 500_000,
			newRunner: func() workloadRunner { return &recordRunner{transcript{initialLength: streamLength}, 1} },
		},
		{
			Name: "record-100", Description: "record 100 such chunks in one call",
			callerCount: 1, warmupCalls: 10, maxCalls: 5000,
			newRunner: func() workloadRunner { return &recordRunner{transcript{initialLength: streamLength}, 100} },
		},
		{
			Name: "since-100", Description: "read the last 100 chunks of that stream, which were recorded individually",
			callerCount: 1, warmupCalls: 100,
			newRunner: func() workloadRunner { return &resumeRunner{transcript{initialLength: streamLength}} },
		},
		{
			Name: "turn-1", Description: "a complete agent turn of 60 calls; one user",
			callerCount: 1, warmupCalls: 16, maxCalls: 5000, noBaseline: true,
			newRunner: func() workloadRunner { return turnRunner{newThreadSet(1, 1, windowLength)} },
		},
		{
			Name: "turn-16", Description: "a complete agent turn of 60 calls; 16 users",
			callerCount: 16, warmupCalls: 1, maxCalls: 5000, noBaseline: true,
			newRunner: func() workloadRunner { return turnRunner{newThreadSet(16, 1, windowLength)} },
		},
		{
			Name: "mixed", Description: "read windows of 4 threads, each with 250 appends per second",
			callerCount: 1, warmupCalls: 100,
			newRunner: func() workloadRunner { return &mixedRunner{threadSet: newThreadSet(4, 1, 100)} },
		},
	}
}

var errUnexpectedResult = errors.New("unexpected result")

// checkResult returns err if it is not nil, and otherwise errUnexpectedResult unless matches is
// true.
func checkResult(err error, matches bool, operation string) error {
	if err != nil || matches {
		return err
	}
	return fmt.Errorf("%w from %s", errUnexpectedResult, operation)
}

// hasExpectedEnds reports whether items has the given length, and its first and last items match.
func hasExpectedEnds[T any](items []T, length int, matches func(i int, item *T) bool) bool {
	return len(items) == length && matches(0, &items[0]) && matches(length-1, &items[length-1])
}
