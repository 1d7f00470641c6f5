// Package drivertest compares a [driver.Driver] with a map-based model, on a small test
// schema. Its failures describe rows and ranges, so run it before package conformance, whose
// failures describe threads and runs.
package drivertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

const (
	seedCount  = 3
	roundCount = 40
)

var errAborted = errors.New("aborted by the test")

// Run opens, tests and closes the drivers that newDriver returns, which must be unopened and
// have no store yet. A persistent engine also needs [RunPersistent] or [RunShared].
func Run(t *testing.T, newDriver func(*testing.T) driver.Driver) {
	for seed := range uint64(seedCount) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := startChecker(t, newDriver(t), seed)
			defer c.closeDriver()
			for range roundCount {
				c.runRound()
			}
		})
	}
	t.Run("large", func(t *testing.T) {
		c := startChecker(t, newDriver(t), 0)
		defer c.closeDriver()
		c.checkManyRows()
		c.checkLongValues()
	})
}

// checker applies the same writes to a driver and a model, and compares them.
type checker struct {
	generator
	t         *testing.T
	driver    driver.Driver
	committed model
}

func newChecker(t *testing.T, seed uint64) *checker {
	return &checker{t: t, Rand: rand.New(rand.NewPCG(seed, 0)), committed: model{}}
}

// startChecker opens d on a new store.
func startChecker(t *testing.T, d driver.Driver, seed uint64) *checker {
	c := newChecker(t, seed)
	c.openDriverAtVersion(d, 1, true)
	return c
}

// openDriver cancels the context after Open, to detect a driver that retains it.
func openDriver(ctx context.Context, d driver.Driver, schema driver.Schema, create bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return d.Open(ctx, schema, create)
}

func (c *checker) closeDriver() {
	if err := c.driver.Close(); err != nil {
		c.t.Errorf("Close: %v", err)
	}
}

func (c *checker) requireNoError(description string, err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatalf("%s: %v", description, err)
	}
}

func (c *checker) runRound() {
	switch c.IntN(10) {
	case 0, 1:
		c.requireNoError("aborted Update", c.checkAbortedUpdate())
	case 2, 3:
		c.requireNoError("View concurrent with an Update", c.driver.View(c.t.Context(), c.checkSnapshotIsolation))
	case 4:
		c.requireNoError("Reclaim", c.driver.Reclaim(c.t.Context()))
	default:
		c.requireNoError("Update", c.runRandomUpdate(c.t.Context(), nil))
	}
	c.requireNoError("View", c.checkView(c.driver))
}

func (c *checker) checkView(d driver.Driver) error {
	return d.View(c.t.Context(), func(r driver.Reader) error { return c.compareWithModel(r, c.committed) })
}

// runRandomUpdate applies and reads back up to three batches, then returns callbackErr.
func (c *checker) runRandomUpdate(ctx context.Context, callbackErr error) error {
	var updatedModel model
	err := c.driver.Update(ctx, func(w driver.Writer) error {
		updatedModel = maps.Clone(c.committed)
		for range 1 + c.IntN(3) {
			writes := c.generateWrites(updatedModel)
			if err := w.Apply(writes, driver.Guards{}); err != nil {
				return fmt.Errorf("calling Apply: %w", err)
			}
			updatedModel.applyWrites(writes)
			if err := c.compareWithModel(w, updatedModel); err != nil {
				return fmt.Errorf("reading the transaction's own writes: %w", err)
			}
		}
		return callbackErr
	})
	if err == nil {
		c.committed = updatedModel
	}
	return err
}

func (c *checker) checkAbortedUpdate() error {
	err := c.runRandomUpdate(c.t.Context(), errAborted)
	if !errors.Is(err, errAborted) {
		return errors.Join(errors.New("expected Update to return its callback's error"), err)
	}
	err = c.driver.View(c.t.Context(), func(driver.Reader) error { return errAborted })
	if !errors.Is(err, errAborted) {
		return errors.Join(errors.New("expected View to return its callback's error"), err)
	}
	return nil
}

func (c *checker) checkSnapshotIsolation(r driver.Reader) error {
	snapshotModel := c.committed
	if err := c.compareWithModel(r, snapshotModel); err != nil {
		return err
	}
	done := make(chan error)
	go func() { done <- c.runRandomUpdate(c.t.Context(), nil) }()
	if err := <-done; err != nil {
		return err
	}
	if err := c.compareWithModel(r, snapshotModel); err != nil {
		return fmt.Errorf("the snapshot changed after a concurrent Update: %w", err)
	}
	return nil
}

// compareWithModel compares point reads, full scans and range scans with expected.
func (c *checker) compareWithModel(r driver.Reader, expected model) error {
	for _, table := range c.schema.Tables {
		if err := expected.checkGet(r, table, c.generatePrimaryKeys(table)); err != nil {
			return err
		}
		for _, index := range table.Indexes {
			err := cmp.Or(
				expected.checkScan(r, driver.Range{Index: index, Reverse: c.isOneIn(2)}, 0),
				expected.checkScan(r, c.generateRange(index), 0),
				expected.checkScan(r, c.generateRange(index), c.IntN(4)),
			)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkManyRows exceeds common limits on statement parameters and cursor page sizes.
func (c *checker) checkManyRows() {
	const rowCount, keyCount = 20_000, 1000
	e := c.newEntries(c.driver)
	writes := e.Inserts("many", 0, rowCount, "text")
	c.requireNoError("Update of 20,000 rows", c.commitWrites(writes...))

	var keys []driver.Key
	for _, w := range writes[:keyCount] {
		keys = append(keys, w.Key())
	}
	c.requireNoError("View of 20,000 rows", c.driver.View(c.t.Context(), func(r driver.Reader) error {
		for _, scanRange := range []driver.Range{e.Of("many"), {Index: e.Table.Primary(), Reverse: true, Limit: rowCount / 8}} {
			if err := c.committed.checkScan(r, scanRange, 0); err != nil {
				return err
			}
		}
		return c.committed.checkGet(r, e.Table, keys)
	}))
}

func (c *checker) checkLongValues() {
	orderTable := c.schema.Tables[0]
	longValue := driver.String(strings.Repeat("x", spec.MaxRecordBytes))
	text := driver.Write{Table: orderTable, New: driver.Row{driver.String("text"), {}, {}, {}, {}, longValue, {}}}
	blob := driver.Write{Table: orderTable, New: driver.Row{driver.String("blob"), {}, {}, {}, {}, {}, longValue}}
	c.requireNoError("Update of two 8 MiB values", c.commitWrites(text, blob))
	c.requireNoError("View of two 8 MiB values", c.driver.View(c.t.Context(), func(r driver.Reader) error {
		return c.committed.checkGet(r, orderTable, []driver.Key{text.Key(), blob.Key()})
	}))
}

func (c *checker) newEntries(d driver.Driver) Entries { return Entries{d, c.schema.Tables[1]} }

func (c *checker) commitWrites(writes ...driver.Write) error {
	c.committed.applyWrites(writes)
	return c.newEntries(c.driver).Write(c.t.Context(), writes...)
}
