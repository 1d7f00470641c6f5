// Package check defines what all kinds of check share: their description, their
// settings, the store fixture with its assertions, and the failure type.
package check

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"

	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A Check is one named part of the suite.
type Check struct {
	Kind string // "scenario", "model"
	Name string // unique within its kind
	// Rules are the rules that the check covers, the main one first. To pass, it
	// must report each to [Env.RecordRules], and at least one case to [Env.AddCounts].
	Rules []spec.Rule
	Needs Need
	// Exclusive prevents the target's other checks from running concurrently.
	Exclusive bool
	// Run returns nil or a *[Failure]. Any other error fails the main rule.
	Run func(context.Context, *Env) error
}

// Need is a set of conditions under which a check applies.
type Need uint

// The conditions.
const (
	Persistent Need = 1 << iota
	Shared
	Driver
	Large
	Children
)

// GetSkipReason returns why a check does not apply, or "" if it does.
func (n Need) GetSkipReason(env *Env) string {
	switch {
	case n&Persistent != 0 && !env.Target.Persistent:
		return "the target is not persistent"
	case n&Shared != 0 && !env.Target.Shared:
		return "the target allows one handle only"
	case n&Driver != 0 && env.Target.Driver == nil:
		return "the target has no Driver"
	case n&Children != 0 && len(env.Command) == 0:
		return "the options have no Command for starting a child process"
	case n&Large != 0 && !env.Large:
		return "large sizes were not requested"
	}
	return ""
}

// Target mirrors conformance.Target, which documents the fields.
type Target struct {
	Name       string
	Open       func(ctx context.Context, location string, options ...spec.Option) (spec.Store, error)
	Scratch    LocationFactory
	Unused     LocationFactory
	Persistent bool
	Shared     bool
	Driver     func(location string) driver.Driver
}

// Failure describes a violated rule. The runner adds the seed.
type Failure struct {
	Rule              spec.Rule
	Summary           string   // what was observed, in one line
	Actual, Expected  string   // set if two values differ
	Script            []string // steps that reproduce the failure on an empty store
	VisualizationHTML string   // a self-contained HTML page
}

// FormatSteps returns steps as the lines of a script.
func FormatSteps(steps []script.Step) (lines []string) {
	for _, step := range steps {
		lines = append(lines, step.String())
	}
	return lines
}

// NewMismatch returns a failure that shows the actual and the expected value.
func NewMismatch(rule spec.Rule, summary string, actual, expected any) *Failure {
	return &Failure{Rule: rule, Summary: summary, Actual: oracle.FormatValue(actual), Expected: oracle.FormatValue(expected)}
}

func (f *Failure) Error() string { return f.Rule.Name + ": " + f.Summary }

// RunCases runs count cases, at most concurrency at a time, and starts no more after a failure.
func RunCases(ctx context.Context, count, concurrency int, run func(index int) error) error {
	group, groupContext := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i := 0; i < count && groupContext.Err() == nil; i++ {
		group.Go(func() error { return CatchPanic(func() error { return run(i) }) })
	}
	return cmp.Or(group.Wait(), ctx.Err())
}

type abortSignal struct{ err error }

// AbortOnError makes the enclosing [CatchPanic] return err, unless err is nil.
func AbortOnError(err error) {
	if err != nil {
		panic(abortSignal{err})
	}
}

// CatchPanic calls run, and returns an abort or any other panic as an error.
func CatchPanic(run func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abortSignal:
			err = cause.err
		default:
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run()
}
