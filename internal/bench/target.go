package bench

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/internal/bench/baseline"
)

// A benchmarkTarget is a workload on one store: agentstore or the baseline.
type benchmarkTarget struct {
	workload  Workload
	runner    workloadRunner
	scratch   *ScratchStore
	openStore func(context.Context) (baseline.Store, error)
	store     baseline.Store // nil while it is closed

	diskBytes, peakBytes int64
	runs                 []statistics
}

// samples are the call latencies and the total duration of one or more rounds.
type samples struct {
	elapsed   time.Duration
	latencies []time.Duration
}

// prepareStore populates and warms up the store. It measures disk and memory here, where both
// targets have done the same work.
func (t *benchmarkTarget) prepareStore(ctx context.Context) (err error) {
	t.peakBytes, err = measureMemoryGrowth(func() (err error) {
		if t.store, err = t.openStore(ctx); err != nil {
			return err
		}
		if err := t.runner.populateStore(ctx, t.store); err != nil {
			return err
		}
		return t.runRound(ctx, time.Hour, t.workload.warmupCalls, new(samples))
	})
	if err != nil || t.scratch.getSize == nil {
		return err
	}
	// Measure the closed store, because an open store's files include logs and preallocated space.
	if err := t.closeStore(); err != nil {
		return err
	}
	if t.diskBytes, err = t.scratch.getSize(ctx); err != nil {
		return err
	}
	if t.store, err = t.openStore(ctx); err != nil {
		return err
	}
	return t.runRound(ctx, time.Hour, t.workload.warmupCalls, new(samples))
}

func (t *benchmarkTarget) closeStore() (err error) {
	if t.store != nil {
		err, t.store = t.store.Close(), nil
	}
	return err
}

// runRound runs the operation in a loop for each caller, and adds the latencies to total. A caller
// makes at least one call, and stops after duration or after maxCalls calls, if that is not 0.
func (t *benchmarkTarget) runRound(ctx context.Context, duration time.Duration, maxCalls int, total *samples) error {
	// database/sql starts goroutines to watch a cancelable context, which would slow the baseline.
	uncancelableContext := context.WithoutCancel(ctx)
	var loadGroup errgroup.Group
	stop := make(chan struct{})
	if loader, ok := t.runner.(backgroundLoader); ok {
		loadGroup.Go(func() error { return loader.runBackgroundLoad(uncancelableContext, t.store, stop) })
	}
	callers, ctx := errgroup.WithContext(ctx)
	latencies := make([][]time.Duration, t.workload.callerCount)
	start := time.Now()
	for caller := range latencies {
		callers.Go(func() error {
			var callerLatencies []time.Duration
			for callStart := time.Since(start); ctx.Err() == nil; {
				if err := t.runner.runOperation(uncancelableContext, t.store, caller); err != nil {
					return err
				}
				callEnd := time.Since(start)
				if callerLatencies, callStart = append(callerLatencies, callEnd-callStart), callEnd; callEnd >= duration || len(callerLatencies) == maxCalls {
					latencies[caller] = callerLatencies
					return nil
				}
			}
			return ctx.Err()
		})
	}
	err := callers.Wait()
	total.elapsed += time.Since(start)
	close(stop)
	total.latencies = append(total.latencies, slices.Concat(latencies...)...)
	return errors.Join(err, loadGroup.Wait())
}

// measureMemoryGrowth returns the peak increase of the process's resident memory during task. Go's
// runtime statistics omit the memory that SQLite and Badger map.
func measureMemoryGrowth(task func() error) (int64, error) {
	debug.FreeOSMemory()
	currentProcess := process.Process{Pid: int32(os.Getpid())}
	initialMemory, err := currentProcess.MemoryInfo()
	if err != nil {
		return 0, err
	}
	done := make(chan error)
	go func() { done <- task() }()
	peakBytes := initialMemory.RSS
	for ticks, isRunning := time.Tick(5*time.Millisecond), true; isRunning; {
		select {
		case err = <-done:
			isRunning = false
		case <-ticks:
		}
		if current, err := currentProcess.MemoryInfo(); err == nil {
			peakBytes = max(peakBytes, current.RSS)
		}
	}
	return int64(peakBytes - initialMemory.RSS), err
}
