// Package machine runs scripts on a store and on the model in lockstep, and reduces a mismatch
// to a minimal script and the violated rule.
package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

const (
	defaultCaseCount = 4
	stepsPerScript   = 100
)

// ListChecks returns one check for each focus of the generator.
func ListChecks() (checks []check.Check) {
	for _, focus := range gen.ListFocuses() {
		checks = append(checks, check.Check{Kind: "model", Name: string(focus), Run: func(ctx context.Context, env *check.Env) error {
			for i := range env.GetCaseCount(defaultCaseCount) {
				if err := runCase(ctx, env, focus, i); err != nil {
					return err
				}
				env.AddCounts(1, 0)
			}
			return nil
		}})
	}
	return checks
}

// runCase runs a generated script. For an odd index, a second script then imports the store's
// export into an empty store and continues there.
func runCase(ctx context.Context, env *check.Env, focus gen.Focus, index int) error {
	plan := gen.Plan{Focus: focus, Steps: stepsPerScript}
	for phase := range 1 + index%2 {
		steps := append(gen.GenerateScript(plan, env.GetCaseSeed(2*index+phase)), script.Step{Call: script.Verify{}}, exportStep)
		lastResult, err := replayScript(ctx, env, steps, false)
		if found, ok := errors.AsType[*mismatch](err); ok {
			if first := findFirstMismatch(ctx, env, found.steps); first != nil {
				return shrinkScript(ctx, env, first).toFailure()
			}
			found.summary += "; a second run passed, so the script may not reproduce the failure"
			return found.toFailure()
		}
		if err != nil {
			return err
		}
		plan.Start = lastResult.OK.([]spec.Record)
	}
	return nil
}

var exportStep = script.Step{Call: script.Export{}}

// DiagnoseScript runs steps on a new store, and returns nil if it matches the model. Otherwise
// the failure has the shrunk script, and suspectedRule unless a more specific rule was
// violated.
func DiagnoseScript(ctx context.Context, env *check.Env, steps []script.Step, suspectedRule spec.Rule) *check.Failure {
	found := findFirstMismatch(ctx, env, steps)
	if found == nil {
		return nil
	}
	shrunk := shrinkScript(ctx, env, found)
	if !shrunk.hasSpecificRule || slices.Contains(found.rules, suspectedRule) {
		shrunk = shrunk.setRule(suspectedRule)
	}
	return shrunk.toFailure()
}

// findFirstMismatch runs steps, compares the exports after each one, and returns the
// first mismatch or nil. The run does not count toward the statistics of env.
func findFirstMismatch(ctx context.Context, env *check.Env, steps []script.Step) *mismatch {
	_, err := replayScript(ctx, &check.Env{Target: env.Target}, steps, true)
	found, _ := errors.AsType[*mismatch](err)
	return found
}

var errBlocksIndefinitely = errors.New("the script has a call that blocks indefinitely")

// replayScript runs steps on a new store and returns the last result, or the first *mismatch.
// With compareExports it also compares all data after every step.
func replayScript(ctx context.Context, env *check.Env, steps []script.Step, compareExports bool) (lastResult script.Result, err error) {
	fixture, err := env.NewFixture(ctx)
	if err != nil {
		return lastResult, err
	}
	defer func() { err = cmp.Or(err, fixture.CloseAndRemove()) }()
	runStep := func(step script.Step) script.Result {
		ctx, cancel := context.WithTimeout(ctx, check.CallTimeout)
		defer cancel()
		return fixture.RunStep(ctx, step)
	}
	model := oracle.New()
	for i, step := range steps {
		if !script.DescribeCall(step.Call).IsSupportedBy(fixture.Store()) {
			continue
		}
		expected := model.RunStep(step)
		if expected.BlocksIndefinitely() {
			return lastResult, errBlocksIndefinitely
		}
		lastResult = runStep(step)
		found := checkResult(steps[:i+1], lastResult, expected)
		if found == nil && compareExports {
			found = checkExport(steps[:i+1], expected, oracle.CompareResults(runStep(exportStep), model.RunStep(exportStep).Result))
		}
		if ctx.Err() != nil {
			return lastResult, ctx.Err()
		}
		env.AddCounts(0, 1)
		env.RecordRules(expected.Rules...)
		if found != nil {
			return lastResult, found
		}
	}
	return lastResult, nil
}

// A mismatch is a script whose last result differs from the model's.
type mismatch struct {
	steps           []script.Step
	rules           []spec.Rule // the most specific first
	hasSpecificRule bool        // rules has more than the call's general rule
	summary         string
	*oracle.Difference
}

func (m *mismatch) Error() string { return m.summary }

func (m *mismatch) toFailure() *check.Failure {
	failure := &check.Failure{Rule: m.rules[0], Summary: m.summary, Actual: oracle.FormatValue(m.Actual), Expected: oracle.FormatValue(m.Expected)}
	if m.Path != "" {
		failure.Summary += fmt.Sprintf(" (at %s)", m.Path)
	}
	failure.Script = check.FormatSteps(m.steps)
	return failure
}
