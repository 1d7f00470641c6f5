package fault

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/intercept"
	"github.com/agentstore/agentstore/conformance/internal/workload"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A faultSet has the faults that one check injects.
type faultSet struct {
	layer storeLayer
	kinds []faultKind
	rules []spec.Rule // exercised by a fault in a small call; a failure reports the first
}

var (
	cancellations = faultSet{storeLevel, []faultKind{{contextCheck, context.Canceled}}, []spec.Rule{spec.RuleAtomicCall, spec.RuleCancellation}}

	engineFaults = faultSet{driverLevel, []faultKind{
		{intercept.EngineAccess, errEngine}, {intercept.EngineAccess, context.Canceled},
		{intercept.BeforeCommit, errEngine}, {intercept.BeforeCommit, errConnectionLost},
		{intercept.BeforeCommit, intercept.ErrConflict}, {intercept.BeforeCommit, context.Canceled},
		{intercept.AfterCommit, errConnectionLost}, {intercept.AfterCommit, context.Canceled},
	}, []spec.Rule{spec.RuleAtomicCall}}
)

// isFrequent reports whether the point occurs several times in a transaction.
func (k faultKind) isFrequent() bool {
	return k.point == contextCheck || k.point == intercept.EngineAccess
}

// scheduleFault returns a trigger that fires within about transactionCount transactions.
func (k faultKind) scheduleFault(random *rand.Rand, transactionCount int) *trigger {
	if k.isFrequent() {
		transactionCount *= 4
	}
	return &trigger{faultKind: k, occurrence: 1 + random.IntN(transactionCount)}
}

func chooseKind(random *rand.Rand, kinds []faultKind) faultKind {
	return kinds[random.IntN(len(kinds))]
}

// injectIntoCalls injects every fault into the calls that generate an id, which a
// retry must reuse, and then a random fault into each call of a generated script.
func (s faultSet) injectIntoCalls(ctx context.Context, env *check.Env) error {
	plan := gen.Plan{Steps: 50, NameIDs: true, Skip: func(op script.Op) bool { return op.Zero == script.Reopen{} }}
	return env.RunFixtureCases(ctx, s.rules[0], env.GetCaseCount(1), 1, func(f *check.Fixture, i int) {
		random, w := env.NewRand(i), workload.NewGenerated(plan, env.GetCaseSeed(i))
		setup := slices.Concat(w.Setup, build.NewSteps(build.NewOwnedThread("kept", "kept"), build.NewMessage("kept", "kept")))
		setUpStore(f, s.layer, setup)
		model, callCount := workload.NewOracle(setup), 0
		injectFault := func(step script.Step, kind faultKind) {
			callCount++
			t := kind.scheduleFault(random, 1)
			if e := newExpectation(model, step, fmt.Sprint("g", callCount, "-")); !e.result.BlocksIndefinitely() {
				e.runWithFault(f, t)
			}
			if t.hasFired() {
				env.RecordRules(s.rules...)
			}
		}
		for _, kind := range s.kinds {
			for _, step := range idGeneratingSteps {
				injectFault(step, kind)
			}
		}
		for _, step := range w.Workers[0] {
			injectFault(step, chooseKind(random, s.kinds))
		}
		env.AddCounts(1, callCount)
		f.After = fmt.Sprint(callCount, " calls with injected faults")
		f.ExpectExport(slices.Values([][]spec.Record{model.GetModel().Records()}))
		f.ExpectVerified()
	})
}

var idGeneratingSteps = build.NewSteps(
	build.NewOwnedThread("", "kept"), build.NewMessage("kept", ""), build.NewFork("kept", "kept", ""), build.NewOwnedUsage("", "kept", "", 0),
)

// injectIntoLargeChanges injects every fault into every transaction of each large
// change if env.Large is set. A default run injects one fault into every transaction
// on memory, and one fault into each change on other targets.
func (s faultSet) injectIntoLargeChanges(ctx context.Context, env *check.Env) error {
	changes := workload.NewLargeChanges(1100)[:workload.DefaultLargeChangeCount]
	if env.Large {
		changes = workload.NewLargeChanges(2100)
	}
	return check.RunCases(ctx, len(changes), 1, func(i int) error {
		random, setup := env.NewRand(i), changes[i].Setup
		e := newExpectation(workload.NewOracle(setup), script.Step{Call: changes[i].Call}, "g")
		injectFault := func(t *trigger) (fired bool) {
			check.AbortOnError(env.RunFixture(ctx, spec.RuleLargeChanges, func(f *check.Fixture) {
				setUpStore(f, s.layer, setup)
				if e.runWithFault(f, t); t.hasFired() {
					f.RecordCase(1)
					f.ExpectVerified()
				}
			}))
			return t.hasFired()
		}
		// The stride grows, because some points occur thousands of times.
		injectUntilEnd := func(kinds ...faultKind) {
			for n := 1; injectFault(&trigger{faultKind: chooseKind(random, kinds), occurrence: n}); {
				n += max(1, n-10)
			}
		}
		switch {
		case env.Large:
			for _, kind := range s.kinds {
				injectUntilEnd(kind)
			}
		case isExhaustive(env) && s.layer == driverLevel:
			injectUntilEnd(slices.DeleteFunc(slices.Clone(s.kinds), faultKind.isFrequent)...)
		default:
			// The call may end before a random occurrence, but not before the first.
			if kind := chooseKind(random, s.kinds); !injectFault(kind.scheduleFault(random, 2)) {
				injectFault(&trigger{faultKind: kind, occurrence: 1})
			}
		}
		return nil
	})
}
