// Package intercept wraps a driver, so that a check can observe or fail its operations.
package intercept

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"github.com/agentstore/agentstore/backends/driver"
)

// A Point is a kind of operation at which a [Hook] is called.
type Point string

// The points.
const (
	EngineAccess Point = "engine access"
	BeforeCommit Point = "commit attempt"
	AfterCommit  Point = "completed commit"
)

// A Hook is called at each point. Its error fails the operation.
type Hook func(context.Context, Point) error

// ErrConflict is returned by a hook to roll the transaction back and retry it.
var ErrConflict = errors.New("injected conflict")

// Driver forwards every call to the embedded driver.
type Driver struct {
	driver.Driver
	Schema driver.Schema // as passed to Open
	// MapRow, if set, replaces each row that a View scans.
	MapRow func(driver.Row) driver.Row
	hook   atomic.Pointer[Hook]
}

// SetHook installs hook until remove is called. Call it once the store is open,
// because core.Open runs transactions of its own.
func (d *Driver) SetHook(hook Hook) (remove func()) {
	d.hook.Store(&hook)
	return func() { d.hook.Store(nil) }
}

func (d *Driver) callHook(ctx context.Context, point Point) error {
	if hook := d.hook.Load(); hook != nil {
		return (*hook)(ctx, point)
	}
	return nil
}

func (d *Driver) Open(ctx context.Context, schema driver.Schema, create bool) error {
	d.Schema = schema
	return d.Driver.Open(ctx, schema, create)
}

func (d *Driver) View(ctx context.Context, read func(driver.Reader) error) error {
	if err := d.callHook(ctx, EngineAccess); err != nil {
		return err
	}
	return d.Driver.View(ctx, func(r driver.Reader) error { return read(transaction{ctx, d, r, nil}) })
}

func (d *Driver) Update(ctx context.Context, write func(driver.Writer) error) error {
	err := d.Driver.Update(ctx, func(w driver.Writer) error {
		if err := write(transaction{ctx, d, w, w}); err != nil {
			return err
		}
		return d.callHook(ctx, BeforeCommit)
	})
	switch {
	case errors.Is(err, ErrConflict):
		return d.Update(ctx, write)
	case err != nil:
		return err
	}
	return d.callHook(ctx, AfterCommit)
}

type transaction struct {
	ctx    context.Context
	driver *Driver
	reader driver.Reader
	writer driver.Writer // nil in a View
}

func (t transaction) Get(table *driver.Table, keys ...driver.Key) ([]driver.Row, error) {
	if err := t.driver.callHook(t.ctx, EngineAccess); err != nil {
		return nil, err
	}
	return t.reader.Get(table, keys...)
}

// Scan calls the hook after visiting the rows, to detect a caller that uses the
// rows of a failed scan.
func (t transaction) Scan(rows driver.Range, visit func(driver.Row) bool) error {
	err := t.reader.Scan(rows, func(row driver.Row) bool {
		if t.writer == nil && t.driver.MapRow != nil {
			row = t.driver.MapRow(row)
		}
		return visit(row)
	})
	return cmp.Or(err, t.driver.callHook(t.ctx, EngineAccess))
}

func (t transaction) Apply(writes []driver.Write, guards driver.Guards) error {
	return cmp.Or(t.writer.Apply(writes, guards), t.driver.callHook(t.ctx, EngineAccess))
}
