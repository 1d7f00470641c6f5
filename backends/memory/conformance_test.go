package memory_test

import (
	"context"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

func TestConformance(t *testing.T) {
	conformance.Run(t, conformance.Target{
		Name: "memory",
		Open: func(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
			return memory.New(options...)
		},
		Driver: func(string) driver.Driver { return memory.Driver() },
	})
}
