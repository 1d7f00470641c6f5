package conformance

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/spec"
)

func openMemory(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
	return memory.New(options...)
}

func TestChecksHaveUniqueNamesAndCoverEveryRule(t *testing.T) {
	names, covered := map[string]bool{}, map[spec.Rule]bool{}
	for _, c := range listChecks() {
		if names[getFullName(c)] {
			t.Errorf("duplicate check name %s", getFullName(c))
		}
		names[getFullName(c)] = true
		for _, rule := range c.Rules {
			covered[rule] = true
		}
	}
	for _, rule := range spec.Rules() {
		if !covered[rule] {
			t.Errorf("no check covers rule %s", rule.Name)
		}
	}
}

func TestCheckFailsUnlessItExercisesItsRules(t *testing.T) {
	for expectedText, run := range map[string]func(*check.Env){
		"ran no case":     func(env *check.Env) { env.RecordRules(spec.RuleFork) },
		"never exercised": func(env *check.Env) { env.AddCounts(1, 1) },
		"panic: oops":     func(*check.Env) { panic("oops") },
	} {
		result := new(runner).runCheck(t.Context(), check.Check{Rules: []spec.Rule{spec.RuleFork}, Run: func(_ context.Context, env *check.Env) error {
			run(env)
			return nil
		}})
		if result.Status != Failed || !strings.Contains(result.Failure.Summary, expectedText) {
			t.Errorf("result = %+v, expected a failure containing %q", result, expectedText)
		}
	}
	partial := Report{Results: []Result{
		{Status: Passed, Rules: map[string]int{spec.RuleFork.Name: 1}},
		{Status: NotApplicable, Rules: map[string]int{spec.RuleDurable.Name: 0}},
	}}
	unexercised := partial.checkCoverage().Failure.Summary
	if !strings.Contains(unexercised, spec.RuleSweep.Name) || strings.Contains(unexercised,
		spec.RuleFork.Name) || strings.Contains(unexercised, spec.RuleDurable.Name) {
		t.Errorf("coverage summary lists the wrong rules: %s", unexercised)
	}
}

func TestCheckReturnsErrorForInvalidTargetOrOptions(t *testing.T) {
	openFailing := func(context.Context, string, ...spec.Option) (spec.Store, error) { return nil, errors.New("no disk") }
	for expectedText, c := range map[string]struct {
		target  Target
		options Options
	}{
		"has no Open": {},
		"no disk":     {target: Target{Open: openFailing}},
		"negative":    {Target{Open: openMemory}, Options{Checks: -1}},
		"matches":     {Target{Open: openMemory}, Options{Filter: regexp.MustCompile("no such thing")}},
	} {
		if _, err := Check(t.Context(), c.target, c.options); err == nil || !strings.Contains(err.Error(), expectedText) {
			t.Errorf("error = %v, expected one containing %q", err, expectedText)
		}
	}
}

func TestCancelledRunRemovesScratchStores(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var createdCount, removedCount atomic.Int64
	_, err := Check(ctx, Target{Open: openMemory, Scratch: func(context.Context) (string, func() error, error) {
		if createdCount.Add(1) == 10 {
			cancel()
		}
		return "", func() error { removedCount.Add(1); return nil }, nil
	}}, Options{})
	if !errors.Is(err, context.Canceled) || removedCount.Load() != createdCount.Load() {
		t.Errorf("error = %v with %d of %d scratch stores removed, expected context.Canceled and all removed",
			err, removedCount.Load(), createdCount.Load())
	}
}
