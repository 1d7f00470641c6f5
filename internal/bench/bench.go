// Package bench measures workloads on a backend, through the public API with default settings, and
// compares them with a plain baseline on the same engine.
package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/agentstore/agentstore/internal/bench/baseline"
)

// roundsPerRun is the number of times that the store and the baseline alternate in a run, so that
// other load on the machine affects both equally.
const roundsPerRun = 4

// Settings configure a measurement.
type Settings struct {
	RunCount int           // each statistic is the median of this many runs
	Duration time.Duration // for each target in each run
	// ProfileDirectory, if set, receives BACKEND-WORKLOAD.pprof, a CPU profile of
	// one additional run without the baseline.
	ProfileDirectory string
}

// MeasureWorkload measures w on scratch stores, and removes them. It fails if a store returns an
// unexpected result or has lost data by the end.
func (b *Backend) MeasureWorkload(ctx context.Context, w Workload, settings Settings) (_ Result, err error) {
	var targets []*benchmarkTarget
	defer func() {
		for _, target := range targets {
			err = errors.Join(err, target.closeStore(), target.scratch.Remove())
		}
		if err != nil {
			err = fmt.Errorf("%s on %s: %w", w.Name, b.Name, err)
		}
	}()
	for _, isBaseline := range []bool{false, true} {
		if isBaseline && w.noBaseline {
			break
		}
		scratch, err := b.NewScratchStore(ctx)
		if err != nil {
			return Result{}, err
		}
		target := &benchmarkTarget{workload: w, runner: w.newRunner(), scratch: scratch, openStore: scratch.openBaseline}
		if !isBaseline {
			target.openStore = func(ctx context.Context) (baseline.Store, error) { return scratch.Open(ctx) }
		}
		targets = append(targets, target)
		if err := target.prepareStore(ctx); err != nil {
			return Result{}, err
		}
	}
	for range settings.RunCount {
		if err := measureRun(ctx, targets, settings.Duration); err != nil {
			return Result{}, err
		}
	}
	if settings.ProfileDirectory != "" {
		if err := b.writeCPUProfile(ctx, targets[0], settings); err != nil {
			return Result{}, err
		}
	}
	for _, target := range targets {
		if err := target.runner.verifyStore(ctx, target.store); err != nil {
			return Result{}, err
		}
	}
	return newResult(b.Name, targets), nil
}

// measureRun measures each target for duration, in the order AB BA AB BA, and appends the statistics
// to its runs.
func measureRun(ctx context.Context, targets []*benchmarkTarget, duration time.Duration) error {
	runSamples := make([]samples, len(targets))
	for round := range roundsPerRun {
		order := slices.All(targets)
		if round%2 == 1 {
			order = slices.Backward(targets)
		}
		for i, target := range order {
			runtime.GC() // Collect the other target's garbage.
			maxCalls := target.workload.maxCalls / target.workload.callerCount / roundsPerRun
			if err := target.runRound(ctx, duration/roundsPerRun, maxCalls, &runSamples[i]); err != nil {
				return err
			}
		}
	}
	for i, target := range targets {
		target.runs = append(target.runs, runSamples[i].computeStatistics())
	}
	return nil
}

func (b *Backend) writeCPUProfile(ctx context.Context, target *benchmarkTarget, settings Settings) error {
	var profile bytes.Buffer
	if err := pprof.StartCPUProfile(&profile); err != nil {
		return err
	}
	err := target.runRound(ctx, settings.Duration, target.workload.maxCalls/target.workload.callerCount*settings.RunCount, new(samples))
	pprof.StopCPUProfile()
	if err := errors.Join(err, os.MkdirAll(settings.ProfileDirectory, 0o777)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(settings.ProfileDirectory, b.Name+"-"+target.workload.Name+".pprof"), profile.Bytes(), 0o666)
}
