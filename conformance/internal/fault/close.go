package fault

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/workload"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// checkCloseInUse closes a store during writes, reads, follows, exports and a large
// change. The first case may start goroutines that a backend keeps for the life of
// the process, so only the later cases are checked for leaks.
func checkCloseInUse(ctx context.Context, env *check.Env) error {
	return env.RunFixtureCases(ctx, spec.RuleClosed, 1+env.GetCaseCount(2), 1, func(f *check.Fixture, i int) {
		w := workload.NewWriters(3, 4)
		if i%2 == 1 {
			change := workload.NewLargeChanges(2100)[i/2%2] // A fork or a truncation, which do not change the writers' data.
			w.Setup, w.Workers = slices.Concat(change.Setup, w.Setup), append(w.Workers, build.NewSteps(change.Call))
		}
		location, label := f.NewScratchLocation(), rand.Text()
		var history workload.History
		pprof.Do(ctx, pprof.Labels("agentstore-check", label), func(ctx context.Context) {
			f.Context = ctx
			f.OpenSession(location)
			runSetup(f, w.Setup)
			history = closeDuringCalls(f, w, 1+env.NewRand(i).IntN(w.CountWrites()/4))
		})
		for _, step := range slices.Concat(repeatedReads, w.Workers[0]) {
			f.ExpectErrorKind(step.Op(), f.TryStep(step).Err, spec.ErrClosed)
		}
		if i > 0 {
			expectNoGoroutines(f, label)
		}
		f.RecordCase(len(history.Applied))
		if env.Target.Persistent {
			f.OpenSession(location)
			history.ExpectState(f)
		}
	})
}

// repeatedReads run in a loop until the store is closed.
var repeatedReads = build.NewSteps(
	script.Follow{Stream: "writer0"}, script.Follow{Stream: "never opened"},
	script.GetThread{ThreadID: "writer1"}, script.Export{}, script.Verify{},
)

// closeDuringCalls runs the workers and repeatedReads, and calls Close from two
// goroutines when write number closeAt starts.
func closeDuringCalls(f *check.Fixture, w workload.Workload, closeAt int) workload.History {
	f.After, f.Closed = "Close during calls", true
	var mu sync.Mutex
	var writeCount atomic.Int64
	history, closeDue := workload.History{Applied: slices.Clone(w.Setup)}, make(chan struct{})
	startClose := sync.OnceFunc(func() { close(closeDue) })
	runWrite := func(step script.Step) error {
		if writeCount.Add(1) == int64(closeAt) {
			startClose()
		}
		err := f.RunStep(f.Context, step).Err
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			history.Applied = append(history.Applied, step)
		} else if errors.Is(err, spec.ErrOutcomeUnknown) {
			history.Indeterminate = append(history.Indeterminate, step)
		}
		return err
	}
	closeStore := func() error {
		<-closeDue
		return f.Close()
	}
	clients := []func() error{closeStore, closeStore}
	for _, step := range repeatedReads {
		clients = append(clients, func() (err error) {
			for ; err == nil; time.Sleep(time.Millisecond) {
				err = f.RunStep(f.Context, step).Err
			}
			return err
		})
	}
	for _, steps := range slices.Backward(w.Workers) {
		clients = append(clients, func() (err error) {
			for i := 0; i < len(steps) && err == nil; i++ {
				err = runWrite(steps[i])
			}
			return err
		})
	}

	results := make(chan error, len(clients))
	for _, client := range clients {
		go func() { results <- check.CatchPanic(client) }()
	}
	var unexpectedErr error
	for range clients {
		select {
		case err := <-results:
			if err != nil && !errors.Is(err, spec.ErrClosed) && !errors.Is(err, spec.ErrOutcomeUnknown) {
				unexpectedErr = cmp.Or(unexpectedErr, err)
				startClose()
			}
		case <-time.After(2 * check.CallTimeout):
			f.Failf("Close or a call did not return")
		}
	}
	f.ExpectSuccess("Close or a call", unexpectedErr)
	return history
}

// expectNoGoroutines waits for the goroutines with a profiler label to exit. Labels
// are inherited, so this finds the store's goroutines and no others in the process.
func expectNoGoroutines(f *check.Fixture, label string) {
	deadline := time.Now().Add(check.CallTimeout / 3)
	for delay := time.Millisecond; ; delay = min(2*delay, time.Second) {
		expired := time.Now().After(deadline)
		var profile strings.Builder
		f.ExpectSuccess("listing the goroutines", pprof.Lookup("goroutine").WriteTo(&profile, 1))
		stacks := slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool { return !strings.Contains(stack, label) })
		if len(stacks) == 0 {
			return
		}
		if expired || f.Context.Err() != nil {
			f.Failf("goroutines are still running:\n%s", strings.Join(stacks, "\n\n"))
		}
		time.Sleep(delay)
	}
}
