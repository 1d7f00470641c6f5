// Package oracle computes the expected results of a script, and compares actual results with them.
package oracle

import (
	"context"
	"errors"

	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// Oracle runs steps on a private model.
type Oracle struct {
	session *script.Session
}

// New returns the oracle for an empty store.
func New() *Oracle {
	data := model.New()
	data.NonBlocking = true
	session, err := script.NewSession(context.Background(), func(_ context.Context, options ...spec.Option) (spec.Store, error) {
		return data.Open(options...)
	}, true)
	if err != nil {
		panic(err) // opening a model fails only for invalid options
	}
	return &Oracle{session}
}

// GetModel returns the model in its current state.
func (o *Oracle) GetModel() *model.Store { return o.session.Store().(*model.Store) }

// ExpectedResult is the model's result for a step.
type ExpectedResult struct {
	script.Result
	// Rules determined the result, the most specific first.
	Rules []spec.Rule
}

// BlocksIndefinitely reports whether the call would block until another call writes.
func (v ExpectedResult) BlocksIndefinitely() bool { return errors.Is(v.Err, model.ErrWouldBlock) }

// RunStep runs the next step.
func (o *Oracle) RunStep(step script.Step) ExpectedResult {
	result := o.session.Do(context.Background(), step)
	switch step.Call.(type) {
	case script.Reopen, script.Configure:
		return ExpectedResult{Result: result}
	case script.SumUsage:
		return ExpectedResult{result, []spec.Rule{spec.RuleUsageTotals}}
	case script.EphemeralRetention:
		return ExpectedResult{result, []spec.Rule{spec.RuleSweep}}
	}
	return ExpectedResult{result, o.GetModel().GetAppliedRules()}
}
