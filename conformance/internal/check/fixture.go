package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/conformance/internal/intercept"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A Fixture owns the scratch locations and store handles of one case. Under
// [Env.RunFixture], a method that returns no error aborts the case if it fails.
// Calls may be concurrent unless Recording is set.
type Fixture struct {
	*script.Session // the primary handle
	Env             *Env
	Context         context.Context
	Timeout         time.Duration // of each call
	Location        string        // of the primary handle
	Options         []spec.Option // the primary handle's clock and id generator
	// Driver, if set, makes the next store the core on the target's intercepted driver.
	Driver *intercept.Driver
	Closed bool // the check closed the primary handle itself

	Rule  spec.Rule // the rule that a failure reports
	After string    // if set, a failure's summary starts with "after " and this text

	Recording bool // Steps receives each step on the primary handle
	Steps     []script.Step
	CallCount atomic.Int64

	pendingTime time.Time // set by SetClock, and not yet in Steps
	mu          sync.Mutex
	cleanups    []func() error
}

// RunFixture calls run with a fixture that has no store yet, and then cleans it up.
func (e *Env) RunFixture(ctx context.Context, rule spec.Rule, run func(*Fixture)) error {
	f := &Fixture{Env: e, Context: ctx, Timeout: LongTimeout, Rule: rule}
	return cmp.Or(CatchPanic(func() error { run(f); return nil }), f.CloseAndRemove())
}

// RunFixtureCases is [RunCases] with a fixture for each case.
func (e *Env) RunFixtureCases(ctx context.Context, rule spec.Rule, count, concurrency int, run func(f *Fixture, index int)) error {
	return RunCases(ctx, count, concurrency, func(i int) error { return e.RunFixture(ctx, rule, func(f *Fixture) { run(f, i) }) })
}

// NewFixture opens an empty store. The caller must call [Fixture.CloseAndRemove].
func (e *Env) NewFixture(ctx context.Context) (*Fixture, error) {
	f := &Fixture{Env: e, Context: ctx, Timeout: LongTimeout}
	if err := CatchPanic(func() error { f.OpenScratchStore(); return nil }); err != nil {
		return nil, errors.Join(err, f.CloseAndRemove())
	}
	return f, nil
}

// RecordCase counts a finished case of callCount calls, which exercised f.Rule.
func (f *Fixture) RecordCase(callCount int) {
	f.Env.AddCounts(1, callCount)
	f.Env.RecordRules(f.Rule)
}

// AddCleanup registers a function for [Fixture.CloseAndRemove] to call.
func (f *Fixture) AddCleanup(cleanup func() error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cleanups = append(f.cleanups, cleanup)
}

// CloseAndRemove closes every handle and removes every location.
func (f *Fixture) CloseAndRemove() (err error) {
	if f.Session != nil && !f.Closed {
		err = f.Close()
	}
	for _, cleanup := range slices.Backward(f.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// NewScratchLocation returns a location without data, which may contain an empty store.
func (f *Fixture) NewScratchLocation() string { return f.newLocation(f.Env.Target.Scratch) }

// NewEmptyLocation returns a location where no store has ever existed.
func (f *Fixture) NewEmptyLocation() string {
	if f.Env.Target.Unused == nil {
		return f.NewScratchLocation()
	}
	return f.newLocation(f.Env.Target.Unused)
}

func (f *Fixture) newLocation(create LocationFactory) string {
	if create == nil {
		create = newTemporaryLocation
	}
	location, remove, err := create(f.Context)
	if err != nil {
		AbortOnError(fmt.Errorf("creating a scratch location: %w", err))
	}
	f.AddCleanup(remove)
	return location
}

// OpenScratchStore opens the primary handle on a new scratch location.
func (f *Fixture) OpenScratchStore() { f.OpenSession(f.NewScratchLocation()) }

// OpenSession opens the primary handle on location.
func (f *Fixture) OpenSession(location string) {
	session, err := script.NewSession(f.Context, func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
		f.Options = options
		return f.openStore(ctx, location, options)
	}, f.Env.Target.Persistent)
	if err != nil && f.After == "" {
		AbortOnError(fmt.Errorf("opening a scratch store: %w", err))
	}
	f.ExpectSuccess("opening the store", err)
	f.Session, f.Location, f.Closed = session, location, false
}

// OpenHandle opens an additional handle on location.
func (f *Fixture) OpenHandle(location string, options ...spec.Option) spec.Store {
	store, err := f.openStore(f.Context, location, options)
	f.ExpectSuccess("opening a handle", err)
	f.AddCleanup(store.Close)
	return store
}

func (f *Fixture) openStore(ctx context.Context, location string, options []spec.Option) (spec.Store, error) {
	if f.Driver == nil {
		return f.Env.Target.Open(ctx, location, options...)
	}
	f.Driver.Driver = f.Env.Target.Driver(location)
	return core.Open(ctx, f.Driver, options...)
}

// SetClock sets the time of the calls that follow.
func (f *Fixture) SetClock(now time.Time) {
	f.pendingTime = now
	f.Do(f.Context, script.Step{Call: script.Configure{}, At: now})
}

// RunStep runs step on the primary handle, and returns a panic in the store as an error.
func (f *Fixture) RunStep(ctx context.Context, step script.Step) (result script.Result) {
	defer func() {
		if cause := recover(); cause != nil {
			result = script.Result{Err: fmt.Errorf("panic: %v", cause)}
		}
	}()
	return f.Do(ctx, step)
}

// TryStep is [Fixture.RunStep] with the fixture's context and timeout.
func (f *Fixture) TryStep(step script.Step) script.Result {
	if f.Recording {
		f.Steps = append(f.Steps, script.Step{Call: step.Call, At: f.pendingTime})
		f.pendingTime = time.Time{}
	}
	ctx, cancel := context.WithTimeout(f.Context, f.Timeout)
	defer cancel()
	f.CallCount.Add(1)
	return f.RunStep(ctx, step)
}

// TryCall runs a call that may fail on the primary handle.
func (f *Fixture) TryCall(call script.Call) script.Result { return f.TryStep(script.Step{Call: call}) }

// TryCallOn runs a call that may fail on store.
func (f *Fixture) TryCallOn(store spec.Store, call script.Call) (result script.Result) {
	ctx, cancel := context.WithTimeout(f.Context, f.Timeout)
	defer cancel()
	f.CallCount.Add(1)
	if err := CatchPanic(func() (err error) { result.OK, err = script.RunCall(ctx, store, call); return err }); err != nil {
		return script.Result{Err: err}
	}
	return result
}

// RunClients starts count goroutines simultaneously and waits for them. The first
// one that aborts then aborts the case.
func (f *Fixture) RunClients(count int, run func(client int)) {
	var group errgroup.Group
	var ready sync.WaitGroup
	ready.Add(count)
	for client := range count {
		group.Go(func() error {
			ready.Done()
			ready.Wait()
			return CatchPanic(func() error { run(client); return nil })
		})
	}
	AbortOnError(group.Wait())
}
