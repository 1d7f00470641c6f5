package wide

import (
	"cmp"
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/agentstore/agentstore/backends/mongo/mongotest"
	"github.com/agentstore/agentstore/internal/bench"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

var (
	backendNames  = flag.String("backends", "memory sqlite badger mongo", "the backend names or MongoDB URLs to measure, separated by spaces")
	messageCounts = flag.String("messages", strconv.Itoa(minMessageCount), "the store sizes to measure, in messages, separated by spaces")
)

// The read-only kinds come first.
var operationKinds = []struct {
	name       string
	operations []operation
}{{"read", readOperations}, {"whole", wholeStoreOperations}, {"write", writeOperations}, {"special", specialOperations}}

func BenchmarkStore(b *testing.B) {
	var sizes []dataset
	for field := range strings.FieldsSeq(*messageCounts) {
		size, err := strconv.Atoi(field)
		if err != nil || size < minMessageCount {
			b.Fatalf("-messages: %q is not an integer of at least %d", field, minMessageCount)
		}
		sizes = append(sizes, dataset(size))
	}
	slices.Sort(sizes)
	for name := range strings.FieldsSeq(*backendNames) {
		b.Run(name, func(b *testing.B) { benchmarkBackend(b, openBackend(b, name), sizes) })
	}
}

func openBackend(tb testing.TB, name string) *bench.Backend {
	switch name {
	case "memory", "sqlite", "badger":
		return &bench.Backend{Name: name}
	case "mongo":
	default:
		tb.Setenv(mongotest.EnvURI, name)
	}
	return &bench.Backend{Name: "mongo", Server: testenv.StartMongo(tb)}
}

// benchmarkBackend measures each operation at all sizes consecutively, so that the compared results
// are close in time.
func benchmarkBackend(b *testing.B, backend *bench.Backend, sizes []dataset) {
	fixtures := make([]func() (*fixture, error), len(sizes))
	for i, size := range sizes {
		fixtures[i] = sync.OnceValues(func() (*fixture, error) { return newPopulatedFixture(b, backend, size) })
	}
	var slowdowns []slowdown
	for _, kind := range operationKinds {
		for _, op := range kind.operations {
			nanos := make([][]float64, len(sizes))
			for i, size := range sizes {
				b.Run(fmt.Sprintf("%s/%s/%d", kind.name, op.name, size), func(b *testing.B) {
					f, err := fixtures[i]()
					requireNoError(b, err)
					nanos[i] = append(nanos[i], benchmarkOperation(b, f, op))
				})
			}
			if last := len(sizes) - 1; last > 0 && len(nanos[0]) > 0 && len(nanos[last]) > 0 {
				slowdowns = append(slowdowns, newSlowdown(op, slices.Min(nanos[0]), slices.Min(nanos[last]), sizes[0], sizes[last]))
			}
		}
	}
	slices.SortFunc(slowdowns, func(a, b slowdown) int { return cmp.Compare(b.ratio, a.ratio) })
	for _, s := range slowdowns {
		fmt.Printf("%s %s\n", backend.Name, s.line)
	}
}

// benchmarkOperation returns the mean duration of a call in nanoseconds.
func benchmarkOperation(b *testing.B, f *fixture, op operation) float64 {
	f.setUpOperation(b, op)
	if !op.scalesWithStore { // The first call of a removal also deletes the data of earlier operations.
		f.runUntimed(b, op)
	}
	b.ReportAllocs()
	for b.Loop() {
		f.selectNextThread()
		if op.beforeEach != nil {
			b.StopTimer()
			requireNoError(b, op.beforeEach(b.Context(), f))
			b.StartTimer()
		}
		requireNoError(b, op.call(b.Context(), f))
	}
	for unit, value := range f.metrics {
		b.ReportMetric(value, unit)
	}
	return float64(b.Elapsed()) / float64(b.N)
}

type slowdown struct {
	ratio float64
	line  string
}

func newSlowdown(op operation, smallStoreNanos, largeStoreNanos float64, smallDataset, largeDataset dataset) slowdown {
	ratio, suffix := largeStoreNanos/smallStoreNanos, ""
	if op.scalesWithStore {
		ratio, suffix = ratio*float64(smallDataset)/float64(largeDataset), " for each message"
	}
	return slowdown{ratio, fmt.Sprintf("%-32s %13.1f µs at %d %13.1f µs at %d %6.2fx%s", op.name, smallStoreNanos/1e3, smallDataset, largeStoreNanos/1e3, largeDataset, ratio, suffix)}
}

func TestEveryMethodHasBenchmark(t *testing.T) {
	hasBenchmark := map[string]bool{}
	for _, kind := range operationKinds {
		for _, op := range kind.operations {
			method, _, _ := strings.Cut(op.name, ":")
			hasBenchmark[method] = true
		}
	}
	for method := range reflect.TypeFor[spec.Store]().Methods() {
		if !hasBenchmark[method.Name] {
			t.Errorf("%s has no benchmark", method.Name)
		}
	}
}

func TestEveryBenchmarkReturnsNonZeroResult(t *testing.T) {
	f, err := newPopulatedFixture(t, openBackend(t, "memory"), minMessageCount)
	requireNoError(t, err)
	for _, kind := range operationKinds {
		for _, op := range kind.operations {
			t.Run(op.name, func(t *testing.T) {
				f.setUpOperation(t, op)
				f.runUntimed(t, op)
				if !op.scalesWithStore {
					f.runUntimed(t, op)
				}
			})
		}
	}
}
