package model_test

import (
	"context"
	"sync"
	"testing"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/conformance/internal/scenario"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// Only a scenario compares the model with expected values that do not come from the model.
func TestEveryOpSucceedsInAScenario(t *testing.T) {
	var succeeded sync.Map
	env := &check.Env{Target: check.Target{Open: func(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
		store, err := model.New().Open(options...)
		if err != nil {
			return nil, err
		}
		store.OnSuccess = func(method string) { succeeded.Store(method, true) }
		return store, nil
	}}}
	for _, c := range scenario.ListChecks() {
		if c.Needs.GetSkipReason(env) == "" {
			if err := c.Run(t.Context(), env); err != nil {
				t.Errorf("%s: %v", c.Name, err)
			}
		}
	}
	for _, op := range script.ListOps() {
		// EphemeralRetention is a getter, which the model does not report.
		if _, ok := succeeded.Load(op.Method); !ok && op.Role != nil && op.Method != "EphemeralRetention" {
			t.Errorf("no scenario makes a successful call of %s", op.Method)
		}
	}
}
