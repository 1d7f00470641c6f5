package fault

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/intercept"
	"github.com/agentstore/agentstore/conformance/internal/workload"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// resolveOutcome reports whether a step that generates no id was applied, given its
// error, and retries it if the outcome is unknown. An unexpected error fails the case.
func resolveOutcome(f *check.Fixture, step script.Step, err error) (applied bool) {
	switch spec.KindOf(err) {
	case spec.KindCanceled, spec.KindDeadline:
		return false
	case spec.ErrOutcomeUnknown:
		err = f.TryStep(step).Err
	}
	if errors.Is(err, spec.ErrNotFound) { // It depends on an earlier step that timed out.
		return false
	}
	f.ExpectSuccess(step.Op(), err)
	return true
}

// checkShortDeadlines gives concurrent writes timeouts close to their latency, so
// that some expire in the queue and some during the commit. A write that returns the
// context's error is not retried, and must never be applied.
func checkShortDeadlines(ctx context.Context, env *check.Env) error {
	w := workload.NewWriters(6, 2)
	return env.RunFixtureCases(ctx, spec.RuleAtomicCall, env.GetCaseCount(1), 1, func(f *check.Fixture, i int) {
		setUpStore(f, storeLevel, w.Setup)
		applied := make([][]script.Step, len(w.Workers))
		f.RunClients(len(w.Workers), func(worker int) {
			random, meanTimeout := env.NewRand(i*len(w.Workers)+worker), 200*time.Microsecond
			for _, step := range w.Workers[worker] {
				callContext, cancel := context.WithTimeout(ctx, time.Duration(random.Int64N(int64(2*meanTimeout))))
				err := f.RunStep(callContext, step).Err
				cancel()
				if meanTimeout = max(meanTimeout*3/4, time.Microsecond); err != nil {
					meanTimeout *= 3
				}
				if resolveOutcome(f, step, err) {
					applied[worker] = append(applied[worker], step)
				}
			}
		})
		f.RecordCase(w.CountWrites())
		f.After = "concurrent writes exceeded their deadlines"
		workload.History{Applied: slices.Concat(w.Setup, slices.Concat(applied...))}.ExpectState(f)
	})
}

// A pendingCall runs on its own goroutine.
type pendingCall struct {
	step   script.Step
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func startCall(ctx context.Context, f *check.Fixture, step script.Step) *pendingCall {
	c := &pendingCall{step: step, done: make(chan struct{})}
	ctx, c.cancel = context.WithTimeout(ctx, f.Timeout)
	go func() {
		defer close(c.done)
		c.err = f.RunStep(ctx, step).Err
	}()
	return c
}

// waitForSignal fails the case with summary unless signal is ready within check.CallTimeout.
func waitForSignal(f *check.Fixture, signal <-chan struct{}, summary string) {
	select {
	case <-signal:
	case <-time.After(check.CallTimeout):
		f.Failf("%s", summary)
	case <-f.Context.Done():
		check.AbortOnError(f.Context.Err())
	}
}

// checkCancellationInQueue blocks two commits. It cancels one call that is queued
// behind the first commit, and one whose write may be in the second.
func checkCancellationInQueue(ctx context.Context, env *check.Env) error {
	w := workload.NewWriters(4, 1)
	return env.RunFixture(ctx, spec.RuleCancellation, func(f *check.Fixture) {
		setUpStore(f, driverLevel, w.Setup)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		blocked, release := make(chan struct{}, len(w.Workers)), make(chan struct{})
		defer f.Driver.SetHook(func(commitContext context.Context, point intercept.Point) error {
			if point != intercept.BeforeCommit {
				return nil
			}
			select {
			case blocked <- struct{}{}:
			default:
			}
			select {
			case <-release:
			case <-commitContext.Done():
				return commitContext.Err()
			case <-ctx.Done():
			}
			return nil
		})()

		calls := []*pendingCall{startCall(ctx, f, w.Workers[0][0])}
		waitForSignal(f, blocked, "the first write did not reach its commit")
		for _, steps := range w.Workers[1:] {
			calls = append(calls, startCall(ctx, f, steps[0]))
		}
		time.Sleep(10 * time.Millisecond) // Lets the calls queue. The check is valid even if they have not.
		f.After = "calls were cancelled while a commit was blocked"
		calls[1].cancel()
		waitForSignal(f, calls[1].done, "a call that waited for another call's commit did not return")
		select {
		case release <- struct{}{}:
		case <-calls[0].done:
		}
		waitForSignal(f, blocked, "the queued writes did not reach their commit")
		calls[2].cancel()
		waitForSignal(f, calls[2].done, "a call that waited for its own commit did not return")
		close(release)

		history := workload.History{Applied: w.Setup}
		for i, call := range calls {
			if <-call.done; i != 1 && i != 2 {
				f.ExpectSuccess("a call that was not cancelled", call.err)
			}
			if resolveOutcome(f, call.step, call.err) {
				history.Applied = append(history.Applied, call.step)
			}
		}
		f.RecordCase(len(calls))
		f.Rule = spec.RuleAtomicCall
		history.ExpectState(f)
	})
}
