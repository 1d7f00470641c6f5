package drivertest

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// upgradeRowCount is large enough for an index build to need several batches.
const upgradeRowCount = 2500

// RunUpgrade tests that Open upgrades a store through the versions of
// [SchemaAtVersion]. Its parameters are those of [RunPersistent].
func RunUpgrade(t *testing.T, newLocation func(*testing.T) string, newDriver func(location string) driver.Driver) {
	// A repeated version opens a store that is already current.
	for _, versions := range [][]int{{1, 2, 3, 3}, {1, 3}, {2, 2, 3}} {
		t.Run(fmt.Sprint("versions ", versions), func(t *testing.T) {
			location, c := newLocation(t), newChecker(t, uint64(len(versions)))
			for i, version := range versions {
				steps := c.checkVersion(newDriver(location), version, i)
				if upgraded := i > 0 && version > versions[i-1]; !upgraded && len(steps) > 0 {
					t.Errorf("Open of a new or current store at version %d reported steps %q, expected none", version, steps)
				} else if upgraded && (len(steps) == 0 || steps[0] != driver.StepSchema) {
					t.Errorf("the upgrade to version %d reported steps %q, expected %q first", version, steps, driver.StepSchema)
				}
			}
			message := expectOpenError(t, "Open of a version 3 store at version 2", newDriver(location), SchemaAtVersion(2), true, spec.ErrFormat)
			if !regexp.MustCompile(`version 3\b.*\b2\b`).MatchString(message) {
				t.Errorf("Open returned %q, expected the error of Schema.CheckVersion, which names versions 3 and 2", message)
			}
		})
	}
	// The upgrade to version 2 is resumed by the same release, or by a later one.
	for _, testCase := range []struct{ reportCount, version int }{{1, 2}, {2, 3}, {3, 2}, {5, 3}} {
		t.Run(fmt.Sprint("canceled at report ", testCase.reportCount), func(t *testing.T) {
			location, c := newLocation(t), newChecker(t, 0)
			c.checkVersion(newDriver(location), 1, 0)
			c.requireNoError("canceled upgrade", cancelUpgrade(t.Context(), newDriver(location), testCase.reportCount))
			c.checkVersion(newDriver(location), testCase.version, 1)
		})
	}
}

// RunSharedUpgrade is [RunUpgrade] for an engine on which several handles may open
// one location. It also tests handles that upgrade a store concurrently.
func RunSharedUpgrade(t *testing.T, newLocation func(*testing.T) string, newDriver func(location string) driver.Driver) {
	RunUpgrade(t, newLocation, newDriver)
	t.Run("concurrent upgrade", func(t *testing.T) {
		location, c := newLocation(t), newChecker(t, 0)
		c.checkVersion(newDriver(location), 1, 0)
		openDriversConcurrently(t, location, newDriver, 3)
		c.checkVersion(newDriver(location), 3, 1)
	})
}

// cancelUpgrade opens d at version 2, and cancels ctx after reportCount progress reports.
func cancelUpgrade(ctx context.Context, d driver.Driver, reportCount int) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	schema, remaining := SchemaAtVersion(2), reportCount
	schema.Progress = func(string, int64) {
		if remaining--; remaining == 0 {
			cancel()
		}
	}
	switch err := d.Open(ctx, schema, false); {
	case err == nil && reportCount == 1:
		return errors.Join(errors.New("the upgrade succeeded although ctx was canceled before its first change"), d.Close())
	case err == nil:
		return d.Close()
	case !errors.Is(err, context.Canceled):
		return fmt.Errorf("expected an error that wraps context.Canceled: %w", err)
	}
	return nil
}

// openDriverAtVersion opens d, upgrades the model to match, and returns the reported steps.
func (c *checker) openDriverAtVersion(d driver.Driver, version int, create bool) (steps []string) {
	c.driver, c.schema = d, SchemaAtVersion(version)
	c.schema.Progress = func(step string, _ int64) { steps = append(steps, step) }
	c.requireNoError(fmt.Sprint("Open at version ", version), openDriver(c.t.Context(), d, c.schema, create))
	for rowID, stored := range c.committed {
		table := c.schema.Tables[stored.table.ID]
		c.committed[rowID] = tableRow{table, padRow(table, stored.row)}
	}
	return steps
}

// checkVersion opens d, compares it with the model before and after updates, and returns the reported
// steps. It inserts rows into a new store if reopenCount is 0, and otherwise changes one and deletes one.
func (c *checker) checkVersion(d driver.Driver, version, reopenCount int) (steps []string) {
	steps = c.openDriverAtVersion(d, version, reopenCount == 0)
	defer c.closeDriver()
	c.requireNoError(fmt.Sprint("View at version ", version), c.checkView(c.driver))
	for range 3 {
		c.requireNoError(fmt.Sprint("Update at version ", version), c.runRandomUpdate(c.t.Context(), nil))
	}
	e := c.newEntries(c.driver)
	writes := e.Inserts("many", 0, upgradeRowCount, "text")
	if reopenCount > 0 {
		writes = e.Deletes("many", 2*reopenCount, 2*reopenCount+2, "text")
		writes[0].New = slices.Clone(writes[0].Old)
		writes[0].New[scoreColumn] = driver.Integer(int64(reopenCount))
	}
	c.requireNoError("Update of rows from the first version", errors.Join(c.commitWrites(writes...), c.checkView(c.driver)))
	return steps
}

// padRow extends row with NULL for each column that a later version added to table.
func padRow(table *driver.Table, row driver.Row) driver.Row {
	return append(row, make(driver.Row, len(table.Columns)-len(row))...)
}
