// Package txn runs functions as transactions on a driver, with typed tables, row
// locks and group commit. It knows no table by name.
package txn

import (
	"context"
	"sync"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// DB is one handle on an open driver. Its exported fields are set before its first use.
type DB struct {
	Driver     driver.Driver
	Schema     *Schema
	LockPolicy LockPolicy
	// OnRootWrite is called after each commit, for each root row that it may have written.
	OnRootWrite func(*driver.Table, driver.Key)
	// ShutdownContext is canceled when Close begins.
	ShutdownContext context.Context

	unlocked driver.Value // the lock column of a row that is not locked
	queue    commitQueue

	cancel     context.CancelFunc
	mu         sync.Mutex // orders additions to activeWork against cancel
	activeWork sync.WaitGroup
	closeOnce  sync.Once
}

// NewDB returns a DB that owns d, which must have been opened with schema.
func NewDB(d driver.Driver, schema *Schema) *DB {
	db := &DB{Driver: d, Schema: schema, unlocked: driver.String(FormatVersionTag(schema.Version))}
	db.ShutdownContext, db.cancel = context.WithCancel(context.Background())
	return db
}

// Close waits for active work and closes the driver. Later calls return nil.
func (db *DB) Close() (err error) {
	db.closeOnce.Do(func() {
		db.mu.Lock()
		db.cancel()
		db.mu.Unlock()
		db.activeWork.Wait()
		err = db.Driver.Close()
	})
	return err
}

// BeginWork registers work that Close waits for, until EndWork. It returns false
// if Close has begun.
func (db *DB) BeginWork() bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.ShutdownContext.Err() != nil {
		return false
	}
	db.activeWork.Add(1)
	return true
}

func (db *DB) EndWork() { db.activeWork.Done() }

// StartTask runs task on a goroutine with ShutdownContext, unless Close has begun.
func (db *DB) StartTask(task func(context.Context)) {
	if db.BeginWork() {
		go func() {
			defer db.EndWork()
			task(db.ShutdownContext)
		}()
	}
}

// StartSubtask runs task on a goroutine even if Close has begun. The caller must
// be active work.
func (db *DB) StartSubtask(task func()) { db.activeWork.Go(task) }

// WaitForSignal blocks until it receives from signal, ctx ends or Close begins.
func (db *DB) WaitForSignal(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-db.ShutdownContext.Done():
		return spec.ErrClosed
	}
}

// RunView runs body on a snapshot.
func (db *DB) RunView(ctx context.Context, body func(*Tx) error) error {
	return db.Driver.View(ctx, func(reader driver.Reader) error {
		return (&Tx{db: db, reader: reader}).runBody(body)
	})
}

// WaitForDelay sleeps for delay, and returns false if ctx ends first.
func WaitForDelay(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
