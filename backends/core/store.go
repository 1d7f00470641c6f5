// Package core implements [spec.Store] on any [driver.Driver]. It validates
// arguments, declares the tables, migrates older stores and applies every rule of
// the contract, so that no backend has to.
//
// Each call is a function of a transaction. Concurrent writes run one after another
// in a shared transaction, and share its commit. A change that is too large for
// one transaction is a job, which locks rows and runs in steps. See docs/design.md.
package core

import (
	"context"
	"fmt"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/job"
	"github.com/agentstore/agentstore/backends/core/internal/migration"
	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

type store struct {
	config    spec.Config
	db        *txn.DB
	jobs      *job.Manager
	followers followers
}

// Open opens d, migrates the data if an earlier release wrote it, and returns a
// store that owns d.
func Open(ctx context.Context, d driver.Driver, options ...spec.Option) (spec.Store, error) {
	config, err := spec.Configure(options...)
	if err == nil {
		err = ctx.Err()
	}
	s := &store{config: config}
	if err == nil {
		err = s.openDriver(ctx, d)
	}
	if err != nil {
		return nil, &spec.Error{Op: "Open", Err: err}
	}
	return s, nil
}

func (s *store) openDriver(ctx context.Context, d driver.Driver) (err error) {
	isMigrating := false
	driverSchema := schema.Schema
	driverSchema.Progress = func(step string, rowCount int64) {
		if isMigrating = true; s.config.ReportMigration != nil {
			s.config.ReportMigration(spec.MigrationProgress{Version: schema.Version, Step: step, RowCount: rowCount})
		}
	}
	if err = d.Open(ctx, driverSchema, !s.config.MustExist); err == nil {
		s.db = txn.NewDB(d, schema)
		s.db.OnRootWrite = s.followers.handleRootWrite
		s.jobs = job.NewManager(s.db, jobs, jobKinds...)
		s.db.StartTask(s.jobs.RecoverJobs)
		migrator := migration.Migrator{Schema: schema, Jobs: s.jobs, States: migrationStates, ReportProgress: driverSchema.Progress}
		if err = migrator.RunSteps(ctx, migrationSteps); err != nil {
			isMigrating = isMigrating || migrator.IsStarted
			_ = s.db.Close() // err is the cause
		}
	}
	if err != nil && isMigrating {
		return fmt.Errorf("migrating the store to version %d: %w", schema.Version, err)
	}
	return err
}

func (s *store) Close() error {
	if err := s.db.Close(); err != nil {
		return &spec.Error{Op: "Close", Err: err}
	}
	return nil
}

// getCurrentTime reads the clock, and clamps it to the storable times.
func (s *store) getCurrentTime() time.Time {
	return row.NewTime(min(max(s.config.Now().UnixMilli(), row.MinMillis), row.MaxMillis))
}

func getLaterTime(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
