package sqlite

import (
	"context"
	"fmt"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

const watchInterval = 15 * time.Millisecond

// connSource provides connections that have readSettings or writeSettings applied.
type connSource interface {
	openSource(ctx context.Context, create bool) error
	// configureDatabase sets or validates the database's modes, after its format is checked.
	configureDatabase(c *conn, contents databaseContents) error
	runWithReadConn(ctx context.Context, run func(*conn) error) error
	// runWithWriteConn serializes its callers.
	runWithWriteConn(ctx context.Context, run func(*conn) error) error
	// getRevision returns a number that changes when another handle has written.
	getRevision(ctx context.Context) (int64, error)
	closeSource() error
}

// database is a driver for a database file or for the application's *sql.DB.
type database struct {
	source       connSource
	lastWALCheck time.Time // guarded by the source's write lock
}

func (d *database) Open(ctx context.Context, schema driver.Schema, create bool) error {
	if err := d.source.openSource(ctx, create); err != nil {
		return err
	}
	err := d.source.runWithWriteConn(ctx, func(c *conn) error { return d.openSchema(c, schema, create) })
	if err != nil {
		_ = d.source.closeSource() // err is the root cause
	}
	return err
}

// openSchema takes the write lock only if the store has to be created or upgraded.
func (d *database) openSchema(c *conn, schema driver.Schema, create bool) error {
	defer c.clearStatementCache()
	var contents databaseContents
	err := c.runReadTx(func() (err error) {
		contents, err = readContents(c, schema)
		return err
	})
	if err != nil {
		return err
	}
	isMissing := contents.version == 0 && !create
	if isMissing && !contents.hasOtherTables {
		return errNoStore
	}
	if err := d.source.configureDatabase(c, contents); err != nil || contents.version == schema.Version {
		return err
	}
	if isMissing {
		return errNoStore
	}
	return c.runWriteTx(func() error { return upgradeSchema(c, schema) })
}

var errNoStore = fmt.Errorf("%w: the database contains no store", spec.ErrNotFound)

func (d *database) View(ctx context.Context, read func(driver.Reader) error) error {
	return d.source.runWithReadConn(ctx, func(c *conn) error {
		return c.runReadTx(func() error { return read(c) })
	})
}

func (d *database) Update(ctx context.Context, write func(driver.Writer) error) error {
	return d.source.runWithWriteConn(ctx, func(c *conn) error {
		if time.Since(d.lastWALCheck) > walCheckInterval {
			if err := limitWALSize(c); err != nil {
				return err
			}
			d.lastWALCheck = time.Now()
		}
		return c.runWriteTx(func() error { return write(c) })
	})
}

func (d *database) Watch(ctx context.Context, _ *driver.Table, changed func(driver.Key)) error {
	ticks := time.Tick(watchInterval)
	for lastRevision := int64(-1); ; {
		revision, err := d.source.getRevision(ctx)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		if revision != lastRevision {
			lastRevision = revision
			changed(nil)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
	}
}

func (d *database) Close() error { return d.source.closeSource() }

// semaphore is a counting lock whose waiters return when their context is done.
type semaphore chan struct{}

func (s semaphore) acquireSlot(ctx context.Context) error {
	select {
	case s <- struct{}{}: // the fast path avoids the cost of ctx.Done
		return nil
	default:
	}
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s semaphore) releaseSlot() { <-s }
