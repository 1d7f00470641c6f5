// Package memory implements a store in process memory, for tests and temporary data. It
// satisfies the whole contract except durability.
package memory

import (
	"context"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// New returns an empty store.
func New(options ...spec.Option) (spec.Store, error) {
	return core.Open(context.Background(), Driver(), options...)
}

// Driver returns the driver of an empty store.
func Driver() driver.Driver { return &database{} }
