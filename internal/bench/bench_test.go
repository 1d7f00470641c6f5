package bench

import (
	"context"
	"errors"
	"os"
	"testing"
	"time"

	"github.com/agentstore/agentstore/internal/bench/baseline"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSmallWorkloads returns a workload for each runner type, with little data.
func newSmallWorkloads() []Workload {
	constructors := []func() workloadRunner{
		func() workloadRunner { return appendRunner{newThreadSet(2, 1, 0)} },
		func() workloadRunner { return windowRunner{newThreadSet(2, 1, 25)} },
		func() workloadRunner { return threadRunner{newThreadSet(2, 1, 5)} },
		func() workloadRunner { return listRunner{newThreadSet(1, 55, 1)} },
		func() workloadRunner { return &recordRunner{transcript{initialLength: 3}, 100} },
		func() workloadRunner { return &resumeRunner{transcript{initialLength: 150}} },
		func() workloadRunner { return &mixedRunner{threadSet: newThreadSet(2, 1, 20)} },
		func() workloadRunner { return turnRunner{newThreadSet(2, 1, windowLength)} },
	}
	var workloads []Workload
	for i, name := range []string{"append", "window", "thread", "list", "record", "since", "mixed", "turn"} {
		workloads = append(workloads, Workload{Name: name, callerCount: 1, warmupCalls: 1, noBaseline: name == "turn", newRunner: constructors[i]})
	}
	workloads[0].callerCount = 2
	return workloads
}

func TestMeasureWorkload(t *testing.T) {
	for _, name := range []string{"memory", "sqlite", "badger", "mongo"} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			backend := Backend{Name: name, ScratchDirectory: dir}
			if name == "mongo" {
				backend.Server = testenv.StartMongo(t)
			}
			for _, w := range newSmallWorkloads() {
				r, err := backend.MeasureWorkload(t.Context(), w, Settings{RunCount: 1, Duration: 20 * time.Millisecond})
				requireNoError(t, err)
				if r.OpsPerSec <= 0 || r.P50Micros > r.P99Micros || (r.Ratio == 0) != w.noBaseline || (r.DiskBytes == 0) != (name == "memory") {
					t.Errorf("inconsistent result: %+v", r)
				}
			}
			if remainingEntries, _ := os.ReadDir(dir); len(remainingEntries) > 0 {
				t.Errorf("scratch directory contains %v, expected no entries", remainingEntries)
			}
		})
	}
}

// A writeDroppingStore acknowledges writes that it drops.
type writeDroppingStore struct{ baseline.Store }

func (writeDroppingStore) AppendMessage(_ context.Context, _ string, input spec.MessageInput) (spec.Message, error) {
	input.ID = "dropped"
	return spec.Message{MessageInput: input}, nil
}

func (writeDroppingStore) RecordChunks(_ context.Context, _ spec.StreamInput, chunks []spec.Chunk) (int, error) {
	return len(chunks), nil
}

func TestDroppedWritesAreDetected(t *testing.T) {
	for _, w := range newSmallWorkloads() {
		if w.noBaseline {
			continue
		}
		runner, store := w.newRunner(), writeDroppingStore{baseline.NewMemory()}
		requireNoError(t, runner.populateStore(t.Context(), store))
		if err := errors.Join(runner.runOperation(t.Context(), store, 0), runner.verifyStore(t.Context(), store)); !errors.Is(err, errUnexpectedResult) {
			t.Errorf("%s: error = %v, expected errUnexpectedResult", w.Name, err)
		}
	}
}

func TestComputeStatistics(t *testing.T) {
	calls := samples{elapsed: 2 * time.Second}
	for micros := 200; micros > 0; micros-- {
		calls.latencies = append(calls.latencies, time.Duration(micros)*time.Microsecond)
	}
	actual := calls.computeStatistics()
	if expected := (statistics{rate: 100, p50: 100, p99: 198}); actual != expected {
		t.Errorf("computeStatistics = %v, expected %v", actual, expected)
	}
	if actual, expected := computeMedians([]statistics{{9, 1, 5}, {1, 2, 7}, {2, 9, 6}}), (statistics{2, 2, 6}); actual != expected {
		t.Errorf("computeMedians = %v, expected %v", actual, expected)
	}
}
