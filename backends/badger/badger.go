// Package badger implements a store in a directory, with the Badger key-value engine. Only
// one handle can open the directory at a time, and a write is durable when it returns.
package badger

import (
	"context"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// Open opens the store in dir. If dir is missing or empty, it creates a store with
// owner-only permissions. It returns [spec.ErrFormat] if dir contains anything else.
func Open(ctx context.Context, dir string, options ...spec.Option) (spec.Store, error) {
	return core.Open(ctx, Driver(dir), options...)
}

// Driver returns an unopened driver for the store in dir.
func Driver(dir string) driver.Driver { return &database{dir: dir} }
