// Package sqlite implements a store in a SQLite database, without cgo. Any number of
// goroutines and processes may share one file, and a write is durable when it returns.
package sqlite

import (
	"context"
	"database/sql"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// Open opens the store in the file at path, which is a plain path and not a DSN. It creates
// a missing file and its parent directories with owner-only permissions. It returns
// [spec.ErrFormat] for a non-empty file that contains no store.
func Open(ctx context.Context, path string, options ...spec.Option) (spec.Store, error) {
	return core.Open(ctx, Driver(path), options...)
}

// OpenDB opens a store in the application's database, in tables whose names start with
// "agentstore_". Each call acquires one connection from db and restores its settings
// afterwards, so calls are slower than with [Open]. Closing the store leaves db open.
//
// The application chooses the journal mode. Without WAL, reads and writes block each other.
func OpenDB(ctx context.Context, db *sql.DB, options ...spec.Option) (spec.Store, error) {
	return core.Open(ctx, &database{source: newPoolSource(db)}, options...)
}

// Driver returns an unopened driver for the file at path.
func Driver(path string) driver.Driver { return &database{source: newFileSource(path)} }
