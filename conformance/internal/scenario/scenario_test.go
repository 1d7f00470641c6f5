package scenario

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/spec"
)

// TestModelPassesScenarios validates the model against the explicit expected values.
func TestModelPassesScenarios(t *testing.T) {
	for _, c := range ListChecks() {
		var stores sync.Map
		env := &check.Env{Target: check.Target{
			Persistent: true, Shared: true,
			Open: func(_ context.Context, location string, options ...spec.Option) (spec.Store, error) {
				config, err := spec.Configure(options...)
				if err != nil {
					return nil, err
				}
				if _, exists := stores.Load(location); config.MustExist && !exists {
					return nil, spec.ErrNotFound
				}
				data, _ := stores.LoadOrStore(location, model.New())
				return data.(*model.Store).Open(options...)
			},
		}}
		if c.Needs.GetSkipReason(env) != "" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			err := c.Run(t.Context(), env)
			if failure, ok := errors.AsType[*check.Failure](err); ok {
				t.Errorf("%v\n  actual: %s\nexpected: %s", failure, failure.Actual, failure.Expected)
			} else if err != nil {
				t.Error(err)
			}
		})
	}
}
