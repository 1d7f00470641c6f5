package mutants

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

var seedCount = flag.Uint64("seeds", 0, "run every mutant with this number of seeds, and print the rule and check that detected it")

func TestMain(m *testing.M) {
	for _, mutant := range listMutants() {
		conformance.ServeChild(mutant.Target)
	}
	os.Exit(m.Run())
}

// runSuite runs the suite until the first failure for which accept returns true, and fails the
// test if there is none.
func (m mutant) runSuite(t *testing.T, options conformance.Options, accept func(*conformance.Failure) bool) (detection conformance.Result) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var otherFailures []string
	options.Command = os.Args[:1]
	options.Progress = func(result conformance.Result, _, _ int) {
		switch failure := result.Failure; {
		case failure == nil || ctx.Err() != nil:
		case accept(failure) && !harnessFailurePattern.MatchString(failure.Summary):
			detection = result
			stop()
		default:
			otherFailures = append(otherFailures, fmt.Sprintf("%s: %s: %.300s", result.Name, failure.Rule, failure.Summary))
		}
	}
	if _, err := conformance.Check(ctx, m.Target, options); detection.Failure == nil {
		t.Fatalf("%s survived on seed %d (error: %v; other failures: %q)", m.Name, options.Seed, err, otherFailures)
	}
	return detection
}

// harnessFailurePattern matches failures that come from a defect in the mutant or the test run.
var harnessFailurePattern = regexp.MustCompile(`panic: |child process|never exercised|timed out|scratch`)

func hasRule(failure *conformance.Failure) bool { return failure.Rule != "" }

// TestMutants runs the suite as a user would.
func TestMutants(t *testing.T) {
	const rowFormat = "%-29s %-11s %7s  %-30s %s\n"
	if *seedCount > 0 {
		fmt.Printf(rowFormat, "MUTANT", "TRIGGER", "SLOWEST", "DETECTED BY RULE", "CHECK")
	}
	for i, m := range listMutants() {
		if *seedCount == 0 && isRaceDetectorEnabled() && (i%16 != 0 || m.trigger != triggerSequential) {
			continue
		}
		t.Run(m.Name, func(t *testing.T) {
			var rules, checks []string
			var slowest time.Duration
			for seed := range max(*seedCount, 1) {
				started := time.Now()
				detection := m.runSuite(t, conformance.Options{Seed: seed + 1}, hasRule)
				slowest = max(slowest, time.Since(started))
				rules, checks = append(rules, detection.Failure.Rule), append(checks, detection.Name)
			}
			if *seedCount > 0 {
				fmt.Printf(rowFormat, m.Name, m.trigger, fmt.Sprintf("%.2fs", slowest.Seconds()), joinDistinct(rules), joinDistinct(checks))
			}
		})
	}
}

// isRaceDetectorEnabled reports whether the test was built with -race, where a default run
// only samples the mutants.
func isRaceDetectorEnabled() bool {
	build, _ := debug.ReadBuildInfo()
	return slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func joinDistinct(names []string) string {
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// Each rule must have a mutant, and the rule's own checks or the generated scripts must
// attribute that mutant's failure to the rule.
func TestEveryRuleHasADetectedMutant(t *testing.T) {
	all := listMutants()
	for _, rule := range spec.Rules() {
		t.Run(rule.Name, func(t *testing.T) {
			i := slices.IndexFunc(all, func(m mutant) bool { return m.violatedRule == rule })
			if i < 0 {
				t.Fatal("no mutant violates this rule")
			}
			options := conformance.Options{Seed: 1, Filter: regexp.MustCompile("^" + rule.Name + "$|^model/")}
			all[i].runSuite(t, options, func(failure *conformance.Failure) bool { return failure.Rule == rule.Name })
		})
	}
}

func TestFailuresAreShort(t *testing.T) {
	for _, m := range []mutant{
		newMutant[lastEndWins](spec.RuleRunFirstTerminalWins),
		newMutant[lastWriteWins](spec.RuleIdempotentOffsets),
		newMutant[storesPrefixOfInvalidBatch](spec.RuleAtomicBatch),
	} {
		t.Run(m.Name, func(t *testing.T) {
			failure := m.runSuite(t, conformance.Options{Seed: 1}, hasRule).Failure
			if failure.Rule != m.violatedRule.Name || len(failure.Script) == 0 || len(failure.Script) > 6 {
				t.Errorf("expected %s and a script of at most 6 calls, actual:\n%s", m.violatedRule.Name, failure)
			}
		})
	}
}

func TestRaceFailureHasHistory(t *testing.T) {
	options := conformance.Options{Seed: 1, Filter: regexp.MustCompile("^history/ending-a-run$")}
	failure := newMutant[checksThenEnds](spec.RuleRunFirstTerminalWins).runSuite(t, options, hasRule).Failure
	if failure.Rule != spec.RuleRunFirstTerminalWins.Name || failure.Seed != 1 || !strings.Contains(strings.Join(failure.Script, "\n"), `"op":"recordRunEnd"`) {
		t.Errorf("expected the rule, the seed and the history as a script, actual:\n%s", failure)
	}
	if !strings.Contains(failure.Picture, "<html") || !strings.Contains(failure.Picture, "recordRunEnd") {
		t.Errorf("the visualization does not contain the calls: %.200q", failure.Picture)
	}
}

// A mutant with a non-sequential trigger must pass the sequential checks.
func TestNonSequentialMutantsPassSequentialChecks(t *testing.T) {
	for _, m := range listMutants() {
		if m.trigger == triggerSequential || *seedCount == 0 && isRaceDetectorEnabled() {
			continue
		}
		t.Run(m.Name, func(t *testing.T) {
			report, err := conformance.Check(t.Context(), m.Target, conformance.Options{Seed: 1, Checks: 1, Filter: regexp.MustCompile("^model/")})
			if err != nil {
				t.Fatal(err)
			}
			for _, result := range report.Results {
				if result.Failure != nil {
					t.Errorf("%s: %s", result.Name, result.Failure)
				}
			}
		})
	}
}
