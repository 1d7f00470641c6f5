package drivertest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// RunPersistent tests creating and reopening a persistent store. newLocation returns a
// location where no store exists yet, and newDriver returns an unopened driver.
func RunPersistent(t *testing.T, newLocation func(*testing.T) string, newDriver func(location string) driver.Driver) {
	t.Run("missing store", func(t *testing.T) {
		location := newLocation(t)
		expectOpenError(t, "Open of a missing store without create", newDriver(location), Schema(), false, spec.ErrNotFound)
		expectOpenError(t, "a second Open without create", newDriver(location), Schema(), false, spec.ErrNotFound)
	})
	t.Run("reopening", func(t *testing.T) {
		location := newLocation(t)
		c := startChecker(t, newDriver(location), 0)
		for _, create := range []bool{false, true} {
			c.requireNoError("Update", errors.Join(c.runRandomUpdate(t.Context(), nil), c.driver.Close()))
			c.driver = newDriver(location)
			c.requireNoError("Open of an existing store", openDriver(t.Context(), c.driver, c.schema, create))
			if err := c.checkView(c.driver); err != nil {
				t.Errorf("View after an Open with create = %t: %v", create, err)
			}
		}
		c.closeDriver()
	})
	t.Run("newer version", func(t *testing.T) {
		location, newerSchema := newLocation(t), Schema()
		newerSchema.Version++
		c, d := newChecker(t, 0), newDriver(location)
		c.requireNoError("Open", openDriver(t.Context(), d, newerSchema, true))
		c.requireNoError("Close", d.Close())
		expectOpenError(t, "Open of a store with a newer version", newDriver(location), Schema(), true, spec.ErrFormat)
	})
}

func expectOpenError(t *testing.T, description string, d driver.Driver, schema driver.Schema, create bool, expected spec.Kind) (message string) {
	t.Helper()
	err := d.Open(t.Context(), schema, create)
	if err == nil {
		defer d.Close()
	}
	if !errors.Is(err, expected) {
		t.Fatalf("%s: returned error %v, expected one that wraps %s", description, err, expected)
	}
	return err.Error()
}

const (
	// overlapDuration is how long the first update waits for the second to commit. With a driver
	// that serializes updates, the whole duration elapses.
	overlapDuration = 200 * time.Millisecond
	// callTimeout turns a hang into a failure.
	callTimeout = time.Minute
)

// RunShared is [RunPersistent] for an engine on which several handles may open
// one location. It also tests visibility and conflicts between handles.
func RunShared(t *testing.T, newLocation func(*testing.T) string, newDriver func(location string) driver.Driver) {
	RunPersistent(t, newLocation, newDriver)
	t.Run("first open", func(t *testing.T) { openDriversConcurrently(t, newLocation(t), newDriver, 1) })
	t.Run("two handles", func(t *testing.T) {
		location := newLocation(t)
		c := startChecker(t, newDriver(location), 0)
		defer c.closeDriver()
		otherHandle := newDriver(location)
		c.requireNoError("Open of a second handle", openDriver(t.Context(), otherHandle, c.schema, false))
		defer func() { c.requireNoError("Close", otherHandle.Close()) }()

		for range 3 {
			c.requireNoError("Update", c.runRandomUpdate(t.Context(), nil))
			c.requireNoError("View through another handle", c.checkView(otherHandle))
		}
		c.requireNoError("Watch", c.checkWatch(otherHandle))
		c.checkConflicts(otherHandle)
	})
}

func openDriversConcurrently(t *testing.T, location string, newDriver func(string) driver.Driver, version int) {
	var openers sync.WaitGroup
	for range 4 {
		d := newDriver(location)
		openers.Go(func() {
			if err := openDriver(t.Context(), d, SchemaAtVersion(version), true); err != nil {
				t.Errorf("concurrent Open at version %d: %v", version, err)
			} else if err := d.Close(); err != nil {
				t.Errorf("Close: %v", err)
			}
		})
	}
	openers.Wait()
}

// checkWatch expects otherHandle to report once when Watch begins, and after an insert.
func (c *checker) checkWatch(otherHandle driver.Driver) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), callTimeout)
	e := c.newEntries(otherHandle)
	insert := e.Inserts("watched", 0, 1, "")[0]
	reports, watchDone := make(chan driver.Key), make(chan struct{})
	var err error
	go func() {
		defer close(watchDone)
		err = otherHandle.Watch(ctx, e.Table, func(key driver.Key) {
			select {
			case reports <- key:
			case <-ctx.Done():
			}
		})
	}()
	defer func() { cancel(); <-watchDone }()

	awaitReport := func(description string, row driver.Key) error {
		for {
			select {
			case key := <-reports:
				if key == nil || len(key) == len(row) && compareKeyPrefix(key, row) == 0 {
					return nil
				}
			case <-watchDone:
				return errors.Join(fmt.Errorf("the call returned without reporting %s", description), err)
			}
		}
	}
	if err := awaitReport("the initial nil key", nil); err != nil {
		return err
	}
	if err := c.commitWrites(insert); err != nil {
		return err
	}
	return awaitReport("another handle's insert", insert.Key())
}

// conflictSpec describes one of two conflicting updates.
type conflictSpec struct {
	name     string
	guards   driver.Guards
	writeKey driver.Key // a row of entries to insert or update, if any
}

// checkConflicts runs each pair of conflicting updates, in both orders.
func (c *checker) checkConflicts(otherHandle driver.Driver) {
	e := c.newEntries(c.driver)
	root := e.Inserts("root", 0, 1, "")[0]
	c.requireNoError("Update", c.commitWrites(root))
	var (
		insert    = conflictSpec{name: "an insert", writeKey: e.Inserts("root", 1, 2, "")[0].Key()}
		write     = conflictSpec{name: "a write", writeKey: root.Key()}
		read      = conflictSpec{name: "a row in Pins", guards: driver.Guards{Pins: []driver.Ref{{Table: e.Table, Key: root.Key()}}}}
		lock      = conflictSpec{name: "a lock", guards: driver.Guards{Locks: []string{"name"}}}
		shared    = conflictSpec{name: "GateShared", guards: driver.Guards{Gate: driver.GateShared}}
		exclusive = conflictSpec{name: "GateExclusive", guards: driver.Guards{Gate: driver.GateExclusive}}
	)
	for _, pair := range [][2]conflictSpec{
		{insert, insert}, {write, write}, {read, read}, {read, write}, {write, read}, {lock, lock},
		{exclusive, exclusive}, {exclusive, shared}, {shared, exclusive},
	} {
		name := pair[0].name + " against " + pair[1].name
		if err := checkConflict(c.t.Context(), name, [2]Entries{e, c.newEntries(otherHandle)}, pair); err != nil {
			c.t.Errorf("Updates through two handles, %s: %v", name, err)
		}
	}
}

// checkConflict runs two updates that each count parent's entries and insert one. The second
// starts after the first has read, and exactly one must read the other's insert.
func checkConflict(ctx context.Context, parent string, handles [2]Entries, specs [2]conflictSpec) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var rowCounts [2]int
	runUpdate := func(handleIndex int, afterRead func()) error {
		e := handles[handleIndex]
		return e.Update(ctx, func(w driver.Writer) error {
			rowCounts[handleIndex] = 0
			if err := w.Scan(e.Of(parent), func(driver.Row) bool { rowCounts[handleIndex]++; return true }); err != nil {
				return err
			}
			writes := e.Inserts(parent, handleIndex, handleIndex+1, "")
			if key := specs[handleIndex].writeKey; key != nil {
				old, err := w.Get(e.Table, key)
				if err != nil {
					return err
				}
				row := Entry(key[0].Str(), int(key[1].Int()), fmt.Sprint(parent, handleIndex))
				writes = append(writes, driver.Write{Table: e.Table, Old: old[0], New: row})
			}
			afterRead()
			return w.Apply(writes, specs[handleIndex].guards)
		})
	}

	var (
		secondUpdate sync.WaitGroup
		secondErr    error
	)
	err := runUpdate(0, sync.OnceFunc(func() {
		overlapCtx, cancelOverlap := context.WithTimeout(ctx, overlapDuration)
		defer cancelOverlap()
		secondUpdate.Go(func() { secondErr = runUpdate(1, func() {}); cancelOverlap() })
		<-overlapCtx.Done()
	}))
	secondUpdate.Wait()
	if err = errors.Join(err, secondErr); err != nil {
		return fmt.Errorf("concurrent Update failed; expected the driver to block or retry on conflict: %w", err)
	}
	if rowCounts[0]+rowCounts[1] != 1 {
		return fmt.Errorf("both committed after reading %d and %d rows; expected exactly one to read the other's insert", rowCounts[0], rowCounts[1])
	}
	return nil
}
