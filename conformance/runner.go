package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/child"
	"github.com/agentstore/agentstore/conformance/internal/crash"
	"github.com/agentstore/agentstore/conformance/internal/fault"
	"github.com/agentstore/agentstore/conformance/internal/history"
	"github.com/agentstore/agentstore/conformance/internal/machine"
	"github.com/agentstore/agentstore/conformance/internal/scenario"
	"github.com/agentstore/agentstore/spec"
)

// Options adjust a run. The zero value is the default run with seed 0.
type Options struct {
	// Seed determines all generated input.
	Seed uint64
	// Checks is the number of cases for each check that generates them. Zero
	// selects each check's default, which suits a quick run.
	Checks int
	// Histories is the minimum total number of concurrent histories. Zero selects
	// a small default, regardless of Checks.
	Histories int
	// Kills is the minimum total number of killed processes. Zero selects a small
	// default, regardless of Checks.
	Kills int
	// Command is a command line, starting with the program name, that makes this
	// program call [Check] or [ServeChild] with the target. It should contain no
	// password. Without it, the multi-process checks do not apply.
	Command []string
	// Large adds the checks at full size, such as a sweep of a million chunks.
	Large bool
	// Filter, if set, selects the checks whose name or one of whose rules matches.
	Filter *regexp.Regexp
	// FailFast starts no further check once one has failed.
	FailFast bool
	// Progress, if set, is called for each finished check, by one goroutine at a time.
	Progress func(result Result, done, total int)
}

// Check runs the suite outside "go test". A violated rule is part of the report;
// an error means that the suite could not run, or that ctx was done first.
func Check(ctx context.Context, target Target, options Options) (Report, error) {
	return runSuite(ctx, target, options, func(_ string, check func() Result) { check() })
}

// runSuite passes each selected check to runSubtest, which may skip it.
func runSuite(ctx context.Context, target Target, options Options, runSubtest func(name string, check func() Result)) (Report, error) {
	ServeChild(target)
	if _, isChild := child.GetRequestedTarget(); isChild {
		return Report{}, nil // This child serves another target.
	}
	selected := slices.DeleteFunc(listChecks(), func(c check.Check) bool { return !options.isSelected(c) })
	switch {
	case target.Open == nil:
		return Report{}, errors.New("conformance: the target has no Open")
	case min(options.Checks, options.Histories, options.Kills) < 0:
		return Report{}, fmt.Errorf("conformance: Checks (%d), Histories (%d) and Kills (%d) must not be negative",
			options.Checks, options.Histories, options.Kills)
	case len(selected) == 0:
		return Report{}, fmt.Errorf("conformance: no check and no rule matches %q", options.Filter)
	}
	started := time.Now()
	r := runner{target: target, options: options, results: make([]Result, len(selected))}
	// This distinguishes a target that cannot be opened from one that violates every rule.
	if err := r.newEnv("").RunFixture(ctx, spec.Rule{}, (*check.Fixture).OpenScratchStore); err != nil {
		return Report{}, fmt.Errorf("conformance: %s: %w", target.Name, err)
	}

	// Checks spend much of their time waiting for the disk, so several share a core.
	semaphore := make(chan struct{}, min(2*runtime.GOMAXPROCS(0), 8))
	var running sync.WaitGroup
	for i, c := range selected {
		if c.Exclusive {
			running.Wait()
		}
		if semaphore <- struct{}{}; ctx.Err() != nil || options.FailFast && r.hasFailed() {
			break
		}
		running.Go(func() {
			defer func() { <-semaphore }()
			runSubtest(getFullName(c), func() Result { return r.recordResult(i, r.runCheck(ctx, c)) })
		})
		if c.Exclusive {
			running.Wait()
		}
	}
	running.Wait()
	if err := ctx.Err(); err != nil {
		return Report{}, err
	}

	report := Report{Target: target.Name, Seed: options.Seed, Duration: time.Since(started)}
	report.Results = slices.DeleteFunc(r.results, func(result Result) bool { return result.Name == "" })
	if len(report.Results) == len(listChecks()) {
		coverage := report.checkCoverage()
		report.Results = append(report.Results, coverage)
		runSubtest(coverage.Name, func() Result { return coverage })
	}
	return report, nil
}

func getFullName(c check.Check) string { return c.Kind + "/" + c.Name }

func (o Options) isSelected(c check.Check) bool {
	return o.Filter == nil || o.Filter.MatchString(getFullName(c)) ||
		slices.ContainsFunc(c.Rules, func(rule spec.Rule) bool { return o.Filter.MatchString(rule.Name) })
}

type runner struct {
	target  Target
	options Options

	mu            sync.Mutex
	results       []Result
	finishedCount int
}

func (r *runner) newEnv(name string) *check.Env {
	return &check.Env{
		Target: check.Target(r.target), Name: name, Seed: r.options.Seed, Checks: r.options.Checks, Large: r.options.Large,
		Histories: r.options.Histories, Kills: r.options.Kills, Command: r.options.Command,
	}
}

func (r *runner) hasFailed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !Report{Results: r.results}.Passed()
}

func (r *runner) recordResult(index int, result Result) Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.results[index] = result
	if r.finishedCount++; r.options.Progress != nil {
		r.options.Progress(result, r.finishedCount, len(r.results))
	}
	return result
}

func (r *runner) runCheck(ctx context.Context, c check.Check) Result {
	env := r.newEnv(getFullName(c))
	result := Result{Name: env.Name, Kind: c.Kind, Status: Passed, Rules: map[string]int{}}
	for _, rule := range c.Rules {
		result.Rules[rule.Name] = 0
	}
	if result.Reason = c.Needs.GetSkipReason(env); result.Reason != "" {
		result.Status = NotApplicable
		return result
	}
	started := time.Now()
	err := check.CatchPanic(func() error { return c.Run(ctx, env) })
	counts := env.GetCounts()
	maps.Copy(result.Rules, counts.Rules)
	result.Cases, result.Calls, result.Duration = counts.Cases, counts.Calls, time.Since(started)
	if err == nil {
		err = checkExercised(c, counts)
	}
	if err != nil {
		result.Status, result.Failure = Failed, r.newFailure(c, err)
	}
	return result
}

// checkExercised returns an error if c ran no case or did not exercise one of its rules.
func checkExercised(c check.Check, counts check.Counts) error {
	if counts.Cases == 0 {
		return errors.New("the check ran no case")
	}
	for _, rule := range c.Rules {
		if counts.Rules[rule.Name] == 0 {
			return &check.Failure{Rule: rule, Summary: "the check never exercised this rule"}
		}
	}
	return nil
}

func (r *runner) newFailure(c check.Check, err error) *Failure {
	f, ok := errors.AsType[*check.Failure](err)
	if !ok {
		f = &check.Failure{Summary: err.Error()}
		if len(c.Rules) > 0 {
			f.Rule = c.Rules[0]
		}
	}
	return &Failure{
		Rule: f.Rule.Name, Sentence: f.Rule.Sentence, Summary: f.Summary, Got: f.Actual, Want: f.Expected,
		Seed: r.options.Seed, Script: f.Script, Picture: f.VisualizationHTML,
	}
}

// checkCoverage fails a complete run in which an applicable rule was not exercised.
func (r Report) checkCoverage() Result {
	var unexercised []string
	for _, rule := range r.Rules() {
		if rule.Status == NotRun {
			unexercised = append(unexercised, rule.Name)
		}
	}
	result := Result{Name: "suite/coverage", Kind: "suite", Status: Passed}
	if len(unexercised) > 0 {
		result.Status = Failed
		result.Failure = &Failure{Summary: "no check exercised " + strings.Join(unexercised, ", "), Seed: r.Seed}
	}
	return result
}

// listChecks returns every check of the suite.
func listChecks() []check.Check {
	return slices.Concat(
		crash.ListChecks(), // first, because these checks mostly wait
		scenario.ListChecks(),
		machine.ListChecks(),
		history.ListChecks(),
		fault.ListChecks(),
	)
}
