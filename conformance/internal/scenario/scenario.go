// Package scenario tests each rule with a short sequence of calls and explicit
// expected values. The scenarios also run on the model, which validates the model.
package scenario

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/machine"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

type scenario struct {
	name string
	rule spec.Rule
	run  func(*fixture)
}

// ListChecks returns every scenario, the fast ones first.
func ListChecks() []check.Check {
	return slices.Concat(
		newChecks(0, callScenarios, valueScenarios, threadScenarios, messageScenarios, toolCallScenarios, runScenarios,
			usageScenarios, transcriptScenarios, followScenarios, pagingScenarios, retentionScenarios, transferScenarios),
		newChecks(check.Persistent, reopenScenarios),
		newChecks(check.Shared, sharedScenarios),
		newChecks(check.Driver, driverScenarios),
		newChecks(0, limitScenarios, listLargeScenarios(defaultSizes)),
		newChecks(check.Large, listLargeScenarios(fullSizes)),
	)
}

func newChecks(needs check.Need, lists ...[]scenario) []check.Check {
	isLarge, timeout := needs&check.Large != 0, check.LongTimeout
	if isLarge {
		timeout = time.Hour
	}
	return mapSlice(slices.Concat(lists...), func(s scenario) check.Check {
		return check.Check{
			Kind: "scenario", Name: s.name, Rules: []spec.Rule{s.rule}, Needs: needs, Exclusive: isLarge,
			Run: func(ctx context.Context, env *check.Env) error { return s.runCheck(ctx, env, timeout) },
		}
	})
}

func (s scenario) runCheck(ctx context.Context, env *check.Env, timeout time.Duration) error {
	var f fixture
	err := env.RunFixture(ctx, s.rule, func(base *check.Fixture) {
		f.Fixture = base
		f.OpenScratchStore()
		scenarioContext, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		f.Context, f.Timeout, f.Recording = scenarioContext, timeout, true
		f.setTime(0)
		f.RunCalls(script.Configure{IDPrefix: new("g")})
		if s.run(&f); !f.Closed {
			f.useRule(spec.RuleVerify).ExpectVerified()
		}
	})
	env.AddCounts(1, int(f.CallCount.Load()))
	env.RecordRules(s.rule)
	failure, ok := errors.AsType[*check.Failure](err)
	if !ok || !f.Recording {
		return err
	}
	failure.Script = check.FormatSteps(f.Steps)
	return cmp.Or(machine.DiagnoseScript(ctx, env, f.Steps, failure.Rule), failure)
}

// A fixture adds the scenarios' queries and assertions to [check.Fixture]. Its clock
// starts at getTime(0), and its generated ids are g1, g2 and so on.
type fixture struct{ *check.Fixture }

// getTime returns the time ms milliseconds after [build.StartTime].
func getTime(ms int64) time.Time { return build.StartTime.Add(time.Duration(ms) * time.Millisecond) }

// Durations in milliseconds.
const (
	hour = 3600 * 1000
	day  = 24 * hour
)

func (f *fixture) setTime(ms int64) { f.SetClock(getTime(ms)) }

// useRule sets the rule that the following assertions exercise.
func (f *fixture) useRule(rule spec.Rule) *fixture {
	f.Env.RecordRules(rule)
	f.Rule = rule
	return f
}

// expectRejected requires each call to fail with kind, and the export to stay unchanged.
func (f *fixture) expectRejected(kind spec.Kind, calls ...script.Call) {
	f.expectUnchanged(func() { f.expectError(kind, calls...) })
}

// expectError is expectRejected without the cost of two exports.
func (f *fixture) expectError(kind spec.Kind, calls ...script.Call) {
	for _, call := range calls {
		f.ExpectErrorKind(call.Op(), f.TryCall(call).Err, kind)
	}
}

func (f *fixture) expectUnchanged(run func()) {
	before := f.GetExport()
	run()
	f.ExpectEqual("an export that must be unchanged", f.GetExport(), before)
}

// expectIDs compares actual with a space-separated list.
func (f *fixture) expectIDs(subject string, actual []string, expected string) {
	f.ExpectEqual(subject, actual, strings.Fields(expected))
}

// getStore returns the primary handle for a call that a script cannot express.
func (f *fixture) getStore() spec.Store {
	f.Recording = false
	return f.Store()
}

func (f *fixture) openSecondHandle() spec.Store {
	f.Recording = false
	return f.OpenHandle(f.Location)
}

func (f *fixture) openSecondStore(options ...spec.Option) spec.Store {
	f.Recording = false
	return f.OpenHandle(f.NewScratchLocation(), options...)
}

// createThread creates a thread with messages whose contents are their ids.
func (f *fixture) createThread(threadID string, messageIDs ...string) {
	f.RunCalls(build.NewThread(threadID))
	for _, id := range messageIDs {
		f.RunCalls(build.NewMessage(threadID, id))
	}
}

func (f *fixture) getThread(id string) spec.ThreadDetail {
	return f.GetResult[spec.ThreadDetail](script.GetThread{ThreadID: id})
}

func (f *fixture) getWindow(threadID string, limit *int) spec.TurnWindow {
	return f.GetResult[spec.TurnWindow](script.LoadThreadForTurn{ThreadID: threadID, MessageLimit: limit})
}

func (f *fixture) listThreads(actor spec.Actor) []spec.Thread {
	return f.GetResult[[]spec.Thread](script.ListThreads{ActorRef: actor.ID})
}

func (f *fixture) getCallStatus(id string, scope spec.Scope) spec.CallStatus {
	return f.GetResult[spec.ApprovalState](script.ToolCallApproval{ToolCallID: id, Scope: scope}).Status
}

func (f *fixture) getRunDetail(runID string) spec.RunDetail {
	return f.GetResult[spec.RunDetail](script.RunDetail{RunID: runID})
}

func (f *fixture) getStream(id string) spec.Stream {
	return f.GetResult[spec.Stream](script.GetStream{Stream: id})
}
