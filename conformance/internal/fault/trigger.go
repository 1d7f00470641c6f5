package fault

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/intercept"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A faultKind is an error and the kind of point at which it is injected.
type faultKind struct {
	point intercept.Point
	cause error // context.Canceled cancels the call's context instead
}

// contextCheck is the point at which a store calls Done or Err on its context.
const contextCheck intercept.Point = "context check"

var (
	errEngine         = errors.New("injected engine error")
	errConnectionLost = fmt.Errorf("%w: injected connection loss", spec.ErrOutcomeUnknown)
)

// A trigger injects its fault at one occurrence of the fault's point in a call.
type trigger struct {
	faultKind
	occurrence int // counted from 1
	pointCount atomic.Int64
	cancel     context.CancelFunc
}

func (t *trigger) String() string {
	return fmt.Sprintf("%q at %s number %d", t.cause, t.point, t.occurrence)
}

func (t *trigger) hasFired() bool { return t.pointCount.Load() >= int64(t.occurrence) }

func (t *trigger) handlePoint(_ context.Context, point intercept.Point) error {
	if point != t.point || t.pointCount.Add(1) != int64(t.occurrence) {
		return nil
	}
	if errors.Is(t.cause, context.Canceled) {
		t.cancel()
		return nil
	}
	return t.cause
}

func (t *trigger) runStep(f *check.Fixture, step script.Step) script.Result {
	ctx, cancel := context.WithTimeout(f.Context, f.Timeout)
	defer cancel()
	if t.cancel = cancel; f.Driver != nil {
		defer f.Driver.SetHook(t.handlePoint)()
	}
	return f.RunStep(observedContext{ctx, t}, step)
}

// observedContext reports each Done and Err to a trigger, which can thus cancel the
// context at any point that a black-box store can distinguish.
type observedContext struct {
	context.Context
	trigger *trigger
}

func (c observedContext) Done() <-chan struct{} {
	_ = c.trigger.handlePoint(c, contextCheck) // At this point a trigger only cancels.
	return c.Context.Done()
}

func (c observedContext) Err() error {
	_ = c.trigger.handlePoint(c, contextCheck)
	return c.Context.Err()
}

// An expectation has the model's result for a step, and its exports before and after.
type expectation struct {
	step          script.Step
	resetIDs      script.Configure
	result        oracle.ExpectedResult
	before, after []spec.Record
}

func newExpectation(model *oracle.Oracle, step script.Step, idPrefix string) expectation {
	e := expectation{step: step, resetIDs: script.Configure{IDPrefix: &idPrefix}, before: model.GetModel().Records()}
	model.RunStep(script.Step{Call: e.resetIDs})
	e.result = model.RunStep(step)
	e.after = model.GetModel().Records()
	return e
}

// runWithFault runs the step under t, and retries it if the fault made it fail. In
// both cases the store must end in the model's state.
func (e expectation) runWithFault(f *check.Fixture, t *trigger) {
	expectExport := func(candidates ...[]spec.Record) {
		if !script.DescribeCall(e.step.Call).ReadOnly {
			f.ExpectExport(slices.Values(candidates))
		}
	}
	f.RunCalls(e.resetIDs)
	actual := t.runStep(f, e.step)
	f.After = fmt.Sprintf("%s returned %.200s under the fault %s", e.step.Op(), actual, t)
	switch {
	case t.hasFired() && errors.Is(actual.Err, spec.ErrOutcomeUnknown):
		expectExport(e.before, e.after)
		f.After += " and was retried"
		e.retryUnknownOutcome(f, actual.Err)
		expectExport(e.after)
		return
	case t.hasFired() && errors.Is(actual.Err, t.cause):
		expectExport(e.before)
		f.After += " and was retried"
		f.RunCalls(e.resetIDs)
		actual = f.TryStep(e.step)
	}
	f.ExpectNoDifference("the result", oracle.CompareResults(actual, e.result.Result))
	if t.hasFired() {
		expectExport(e.after)
	}
}

// retryUnknownOutcome retries the step as the contract specifies, with the generated
// id that unknownErr reports. The first attempt may have been applied, so the retry
// may return exists or not_found.
func (e expectation) retryUnknownOutcome(f *check.Fixture, unknownErr error) {
	step := e.step
	f.RunCalls(e.resetIDs)
	switch step.Call.(type) {
	case script.CreateThread, script.AppendMessage, script.ForkThread, script.RecordUsage:
		call := reflect.New(reflect.TypeOf(step.Call)).Elem()
		call.Set(reflect.ValueOf(step.Call))
		if detail, ok := errors.AsType[*spec.Error](unknownErr); call.FieldByName("ID").IsZero() {
			config, err := spec.Configure(f.Options...)
			check.AbortOnError(err)
			config.NewID() // Skip the id of the first attempt, so that later ids match the model's.
			if ok {
				call.FieldByName("ID").SetString(detail.ID)
			}
			step.Call = call.Interface().(script.Call)
		}
	}
	err := f.TryStep(step).Err
	if !slices.Contains([]spec.Kind{spec.ErrExists, spec.ErrNotFound, spec.KindOf(e.result.Err)}, spec.KindOf(err)) {
		f.ExpectSuccess("the retry", err)
	}
}
