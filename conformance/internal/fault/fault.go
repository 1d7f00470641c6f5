// Package fault checks a store under faults: cancelled contexts, engine errors,
// corrupt stored values, and Close during calls.
package fault

import (
	"context"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/intercept"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// ListChecks returns one check for each kind of fault.
func ListChecks() []check.Check {
	newCheck := func(name string, needs check.Need, run func(context.Context, *check.Env) error, rules ...spec.Rule) check.Check {
		return check.Check{Kind: "fault", Name: name, Rules: rules, Needs: needs, Run: run}
	}
	return []check.Check{
		newCheck("cancelled-calls", 0, cancellations.injectIntoCalls, spec.RuleCancellation, spec.RuleAtomicCall),
		newCheck("cancelled-large-changes", 0, cancellations.injectIntoLargeChanges, spec.RuleLargeChanges),
		newCheck("impatient-writers", 0, checkShortDeadlines, spec.RuleAtomicCall),
		newCheck("cancelled-in-the-queue", check.Driver, checkCancellationInQueue, spec.RuleCancellation),
		newCheck("engine-errors-in-calls", check.Driver, engineFaults.injectIntoCalls, spec.RuleAtomicCall),
		newCheck("engine-errors-in-large-changes", check.Driver, engineFaults.injectIntoLargeChanges, spec.RuleLargeChanges),
		newCheck("values-outside-their-domain", check.Driver, checkInvalidValues, spec.RuleCorruption),
		newCheck("rows-that-disagree", check.Driver, checkInconsistentRows, spec.RuleVerify),
		newCheck("close-in-use", 0, checkCloseInUse, spec.RuleClosed),
	}
}

// isExhaustive reports whether to test every point and column rather than a sample.
// The core is the same on every driver, so a default run does that on memory only.
func isExhaustive(env *check.Env) bool { return env.Large || !env.Target.Persistent }

// A storeLayer says where a check injects its faults.
type storeLayer bool

const (
	storeLevel  storeLayer = false // into the target's own store
	driverLevel storeLayer = true  // between the core and the target's driver
)

// setUpStore opens a scratch store and runs setup, which must succeed.
func setUpStore(f *check.Fixture, layer storeLayer, setup []script.Step) {
	if layer == driverLevel {
		f.Driver = new(intercept.Driver)
	}
	f.OpenScratchStore()
	runSetup(f, setup)
}

func runSetup(f *check.Fixture, setup []script.Step) {
	for _, step := range setup {
		f.ExpectSuccess(step.Op()+" in the setup", f.TryStep(step).Err)
	}
}
