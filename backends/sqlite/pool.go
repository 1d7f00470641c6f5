package sqlite

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"fmt"
	"sync/atomic"

	"github.com/agentstore/agentstore/spec"
)

// poolSource is a connSource that acquires a connection from the application's pool for each
// call, and restores its settings before releasing it.
type poolSource struct {
	db        *sql.DB
	writeLock semaphore
	pollCount atomic.Int64
}

func newPoolSource(db *sql.DB) *poolSource { return &poolSource{db: db, writeLock: make(semaphore, 1)} }

func (p *poolSource) openSource(context.Context, bool) error {
	if p.db == nil {
		return fmt.Errorf("%w: the *sql.DB is nil", spec.ErrInvalid)
	}
	return nil
}

// configureDatabase accepts any journal mode that supports rollback.
func (p *poolSource) configureDatabase(c *conn, _ databaseContents) error {
	mode, err := queryScalar[string](c, "PRAGMA journal_mode")
	if mode == "off" {
		return fmt.Errorf("%w: journal_mode is OFF, which disables the rollback of transactions", spec.ErrInvalid)
	}
	return err
}

func (p *poolSource) runWithReadConn(ctx context.Context, run func(*conn) error) error {
	return p.runWithPooledConn(ctx, readSettings, run)
}

func (p *poolSource) runWithWriteConn(ctx context.Context, run func(*conn) error) error {
	if err := p.writeLock.acquireSlot(ctx); err != nil {
		return err
	}
	defer p.writeLock.releaseSlot()
	return p.runWithPooledConn(ctx, writeSettings, run)
}

// getRevision returns a new value on every call, because data_version is specific to a
// connection and the pool may be too small to reserve one.
func (p *poolSource) getRevision(context.Context) (int64, error) { return p.pollCount.Add(1), nil }

func (p *poolSource) closeSource() error { return nil }

func (p *poolSource) runWithPooledConn(ctx context.Context, settings []setting, run func(*conn) error) error {
	pooled, err := p.db.Conn(ctx)
	for ; isBusy(err); pooled, err = p.db.Conn(ctx) { // a new connection's pragmas may need a lock
		sleepWithJitter()
	}
	if err != nil {
		return classifyError(err)
	}
	defer pooled.Close()

	connAcquired := false
	rawErr := pooled.Raw(func(raw any) error {
		c := newConn(raw.(sqldriver.Conn))
		defer c.clearStatementCache()
		connAcquired = true
		return c.runWithContext(ctx, func(c *conn) error {
			var previous []setting
			if previous, err = c.overrideSettings(settings); err == nil {
				err = run(c)
			}
			if c.runWithoutCancel(func() error { return c.applySettings(previous...) }) != nil {
				return sqldriver.ErrBadConn // so that the pool discards the connection
			}
			return nil
		})
	})
	if !connAcquired {
		return classifyError(rawErr)
	}
	return err
}

// overrideSettings applies settings, and returns the previous values even on an error.
func (c *conn) overrideSettings(settings []setting) (replaced []setting, err error) {
	for _, required := range settings {
		value, err := queryScalar[int64](c, "PRAGMA "+required.pragma)
		if err == nil && value != required.value {
			replaced = append(replaced, setting{required.pragma, value})
			err = c.applySettings(required)
		}
		if err != nil {
			return replaced, err
		}
	}
	return replaced, nil
}
