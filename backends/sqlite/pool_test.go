package sqlite

import (
	"database/sql"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

func newPoolDriver(db *sql.DB) driver.Driver { return &database{source: newPoolSource(db)} }

func TestPoolDriver(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) driver.Driver {
		db := openSQL(t, newPath(t), "PRAGMA journal_mode = WAL")
		db.SetMaxOpenConns(2)
		return newPoolDriver(db)
	})
}

func TestPoolDriverPreservesApplicationState(t *testing.T) {
	const settings = `SELECT concat_ws(' ', journal_mode, synchronous, secure_delete, timeout, user_version)
		FROM pragma_journal_mode, pragma_synchronous, pragma_secure_delete, pragma_busy_timeout, pragma_user_version`
	path := newPath(t)
	db := openSQL(t, path, "CREATE TABLE entries (name)", "INSERT INTO entries VALUES ('application')",
		"PRAGMA synchronous = OFF; PRAGMA secure_delete = FAST; PRAGMA busy_timeout = 1234; PRAGMA user_version = 7")
	assertErrorIs(t, newPoolDriver(db).Open(t.Context(), drivertest.Schema(), false), spec.ErrNotFound)

	e, err := drivertest.OpenEntries(t.Context(), newPoolDriver(db))
	requireNoError(t, err)
	runWithWriter(t, e, func(c *conn) error {
		actual, err := queryScalar[string](c, settings)
		if expected := "delete 3 1 0 7"; actual != expected {
			t.Errorf("during a call, the settings are %q, expected %q", actual, expected)
		}
		return err
	})
	requireNoError(t, e.Write(t.Context(), e.Inserts("p", 0, 3, "")...))
	assertErrorIs(t, e.Update(t.Context(), func(driver.Writer) error { return spec.ErrExists }), spec.ErrExists)
	requireNoError(t, errors.Join(e.Reclaim(t.Context()), e.Close()))
	assertEntryCount(t, openEntries(t, Driver(path)), "p", 3) // as the agentstore command opens it

	var actual, name string
	requireNoError(t, errors.Join(db.QueryRow(settings).Scan(&actual), db.QueryRow("SELECT name FROM entries").Scan(&name)))
	if expected := "delete 0 2 1234 7"; actual != expected || name != "application" {
		t.Errorf("after Close, the settings are %q and the row is %q, expected %q and application", actual, name, expected)
	}
}

func TestPoolDriverSupportsConcurrentCalls(t *testing.T) {
	for name, testCase := range map[string]struct {
		dsn             string
		connectionCount int
	}{
		"one connection":   {newPath(t), 1},
		"in memory":        {":memory:", 1},
		"rollback journal": {newPath(t), 4},
	} {
		t.Run(name, func(t *testing.T) {
			db := openSQL(t, testCase.dsn)
			db.SetMaxOpenConns(testCase.connectionCount)
			e := openEntries(t, newPoolDriver(db))
			var workers sync.WaitGroup
			for worker := range 4 {
				workers.Go(func() {
					parent := strconv.Itoa(worker)
					for i := range 10 {
						if err := e.Write(t.Context(), e.Inserts(parent, i, i+1, "")...); err != nil || e.Count(t, parent) != i+1 {
							t.Errorf("write %d of %s is missing: %v", i, parent, err)
						}
					}
				})
			}
			workers.Wait()
		})
	}
}

func TestUnsupportedDatabasesAreRejected(t *testing.T) {
	for db, expected := range map[*sql.DB]error{
		nil: spec.ErrInvalid,
		openSQL(t, newPath(t), "PRAGMA journal_mode = OFF"):                        spec.ErrInvalid,
		openSQL(t, newPath(t), "PRAGMA encoding = 'UTF-16'", "CREATE TABLE t (c)"): spec.ErrFormat,
	} {
		assertErrorIs(t, newPoolDriver(db).Open(t.Context(), drivertest.Schema(), true), expected)
	}
}
