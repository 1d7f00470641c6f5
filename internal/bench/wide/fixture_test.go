package wide

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"

	"github.com/agentstore/agentstore/internal/bench"
	"github.com/agentstore/agentstore/internal/bench/sample"
	"github.com/agentstore/agentstore/spec"
)

// An operation is one benchmark. Only call is timed.
type operation struct {
	name            string // METHOD or METHOD:CASE
	scalesWithStore bool   // the result or the work is proportional to the store size
	setUp           step   // before the first call
	beforeEach      step   // before every call
	call            step
}

type step func(context.Context, *fixture) error

// A fixture is a populated store that all operations share.
type fixture struct {
	spec.Store
	dataset
	backend *bench.Backend
	scratch *bench.ScratchStore
	random  *rand.Rand

	callNumber  int // incremented for every call
	threadIndex int // a random thread other than the hot one, selected for every call

	// These fields pass state between steps.
	createdID     string
	tempDirectory string
	offset        int
	events        chan error
	followers     sync.WaitGroup
	importTarget  *fixture
	metrics       map[string]float64
}

func newFixture(ctx context.Context, backend *bench.Backend) (*fixture, error) {
	scratch, err := backend.NewScratchStore(ctx)
	if err != nil {
		return nil, err
	}
	store, err := scratch.Open(ctx)
	if err != nil {
		return nil, errors.Join(err, scratch.Remove())
	}
	return &fixture{Store: store, backend: backend, scratch: scratch, random: rand.New(rand.NewPCG(1, 2))}, nil
}

// newPopulatedFixture returns a store that contains data and is removed when tb ends.
func newPopulatedFixture(tb testing.TB, backend *bench.Backend, data dataset) (*fixture, error) {
	f, err := newFixture(tb.Context(), backend)
	if err != nil {
		return nil, err
	}
	tb.Cleanup(func() { requireNoError(tb, f.removeStore()) })
	f.dataset = data
	return f, f.Import(tb.Context(), data.yieldRecords)
}

func (f *fixture) removeStore() error { return errors.Join(f.Close(), f.scratch.Remove()) }

// setUpOperation runs op.setUp, and registers the cleanup of op with tb.
func (f *fixture) setUpOperation(tb testing.TB, op operation) {
	tb.Cleanup(func() {
		f.followers.Wait()
		requireNoError(tb, f.removeImportTarget())
	})
	f.tempDirectory, f.metrics = tb.TempDir(), map[string]float64{}
	f.selectNextThread()
	if op.setUp != nil {
		requireNoError(tb, op.setUp(tb.Context(), f))
	}
}

func (f *fixture) selectNextThread() {
	f.callNumber++
	f.threadIndex = f.random.IntN(f.getHotThreadIndex())
}

// runUntimed makes one call of op outside the measurement.
func (f *fixture) runUntimed(tb testing.TB, op operation) {
	f.selectNextThread()
	if op.beforeEach != nil {
		requireNoError(tb, op.beforeEach(tb.Context(), f))
	}
	requireNoError(tb, op.call(tb.Context(), f))
}

func (f *fixture) removeImportTarget() (err error) {
	if f.importTarget != nil {
		err, f.importTarget = f.importTarget.removeStore(), nil
	}
	return err
}

// These methods return the ids of the selected thread and of its related records.
func (f *fixture) getThreadID() string  { return formatThreadID(f.threadIndex) }
func (f *fixture) getOwnerID() string   { return f.getActorID(f.threadIndex) }
func (f *fixture) getMessageID() string { return formatMessageID(f.threadIndex, 1) }
func (f *fixture) getRunID() string     { return sample.GetRunID(f.threadIndex, 0) }
func (f *fixture) getStreamID() string  { return formatStreamID(f.threadIndex) }

func (f *fixture) getHotThreadID() string { return formatThreadID(f.getHotThreadIndex()) }

// getUniqueID returns an id that is constant during one call and its setup, and differs between
// calls.
func (f *fixture) getUniqueID() string { return "x" + sample.GetID(f.callNumber, 0) }

func requireNoError(tb testing.TB, err error) {
	if err != nil {
		tb.Helper()
		tb.Fatal(err)
	}
}

var errZeroResult = errors.New("the call returned a zero result")

// checkNonZero fails if result is zero, so that a benchmark cannot measure a call that has no
// effect.
func checkNonZero[T any](result T, err error) error {
	if err == nil && reflect.ValueOf(&result).Elem().IsZero() {
		return errZeroResult
	}
	return err
}

func checkNonEmpty[T any](items []T, err error) error { return checkNonZero(len(items), err) }

// pageRequest is small enough for the smallest store to fill a page.
var pageRequest = spec.PageRequest{Size: 10}

func checkFullPage[T any](p spec.Page[T], err error) error {
	return checkNonZero(len(p.Items) == pageRequest.Size, err)
}
