package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

var kibibyteText = strings.Repeat("x", 1024)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertErrorIs(t *testing.T, err, expected error) {
	t.Helper()
	if !errors.Is(err, expected) {
		t.Fatalf("the error is %v, expected %v", err, expected)
	}
}

func assertEntryCount(t *testing.T, e drivertest.Entries, parent string, expected int) {
	t.Helper()
	if actual := e.Count(t, parent); actual != expected {
		t.Fatalf("%q has %d entries, expected %d", parent, actual, expected)
	}
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "store.db") }

func openEntries(t *testing.T, d driver.Driver) drivertest.Entries {
	t.Helper()
	e, err := drivertest.OpenEntries(t.Context(), d)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, e.Close()) })
	return e
}

// openSQL opens the file as an application or an operator would.
func openSQL(t *testing.T, dsn string, statements ...string) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite", dsn)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, db.Close()) })
	db.SetMaxOpenConns(1)
	for _, statement := range statements {
		_, err := db.Exec(statement)
		requireNoError(t, err)
	}
	return db
}

func runWithWriter(t *testing.T, e drivertest.Entries, run func(*conn) error) {
	t.Helper()
	requireNoError(t, e.Driver.(*database).source.runWithWriteConn(t.Context(), run))
}

// startBlockedView keeps a view open until release is called.
func startBlockedView(t *testing.T, e drivertest.Entries) (release func()) {
	scanResult, done := make(chan error), make(chan struct{})
	var viewer sync.WaitGroup
	viewer.Go(func() {
		err := e.View(context.Background(), func(r driver.Reader) error {
			scanResult <- r.Scan(e.Of("any"), func(driver.Row) bool { return false })
			<-done
			return nil
		})
		if err != nil {
			scanResult <- err
		}
	})
	requireNoError(t, <-scanResult)
	return func() {
		close(done)
		viewer.Wait()
	}
}

func TestDriver(t *testing.T) {
	drivertest.Run(t, func(t *testing.T) driver.Driver { return Driver(newPath(t)) })
}

func TestLockWaitStopsAtContextDeadline(t *testing.T) {
	path := newPath(t)
	e := openEntries(t, Driver(path))
	other := openSQL(t, path, "BEGIN IMMEDIATE")

	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
	defer cancel()
	assertErrorIs(t, e.Write(ctx, e.Inserts("p", 0, 1, "")...), context.DeadlineExceeded)
	assertEntryCount(t, e, "p", 0)

	writeResult := make(chan error)
	go func() { writeResult <- e.Write(t.Context(), e.Inserts("p", 0, 1, "")...) }()
	time.Sleep(20 * time.Millisecond)
	_, err := other.Exec("COMMIT")
	requireNoError(t, errors.Join(err, <-writeResult))
	assertEntryCount(t, e, "p", 1)
}

func TestCanceledUpdateIsAtomic(t *testing.T) {
	e := openEntries(t, Driver(newPath(t)))
	expected := 0
	for i := range 100 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(i)*10*time.Microsecond)
		err := e.Write(ctx, e.Inserts("p", expected, expected+50, "text")...)
		cancel()
		if err == nil {
			expected += 50
		} else if spec.KindOf(err) != spec.KindDeadline {
			t.Fatal(err)
		}
		assertEntryCount(t, e, "p", expected)
	}
}

func TestPanicRollsBack(t *testing.T) {
	e := openEntries(t, Driver(newPath(t)))
	func() {
		defer func() { _ = recover() }()
		requireNoError(t, e.Update(t.Context(), func(w driver.Writer) error {
			panic(w.Apply(e.Inserts("p", 0, 5, ""), driver.Guards{}))
		}))
	}()
	requireNoError(t, e.Write(t.Context(), e.Inserts("p", 0, 1, "")...))
	assertEntryCount(t, e, "p", 1)
}

func TestFullDiskRollsBackUpdate(t *testing.T) {
	e := openEntries(t, Driver(newPath(t)))
	requireNoError(t, e.Write(t.Context(), e.Inserts("committed", 0, 10, kibibyteText)...))
	runWithWriter(t, e, func(c *conn) error { return c.applySettings(setting{"max_page_count", 40}) })

	// SQLite rolls back, and a caller that ignored the error would be outside any transaction.
	err := e.Update(t.Context(), func(w driver.Writer) error {
		_ = w.Apply(e.Inserts("p", 0, 1000, kibibyteText), driver.Guards{})
		_ = w.Apply(e.Inserts("later", 0, 1, ""), driver.Guards{})
		return nil
	})
	if spec.KindOf(err) != spec.KindStorage || !strings.Contains(err.Error(), "disk is full") {
		t.Fatalf("Update returned %v, expected a storage error for a full disk", err)
	}
	assertEntryCount(t, e, "committed", 10)
	assertEntryCount(t, e, "p", 0)
	assertEntryCount(t, e, "later", 0)

	runWithWriter(t, e, func(c *conn) error { return c.applySettings(setting{"max_page_count", 1 << 20}) })
	requireNoError(t, e.Write(t.Context(), e.Inserts("p", 0, 1000, kibibyteText)...))
	assertEntryCount(t, e, "p", 1000)
}

func TestLongViewsDoNotBlockOtherCalls(t *testing.T) {
	f := newFileSource(newPath(t))
	f.readSlots, f.idleReaders = make(semaphore, 2), make(chan *readConn, 2)
	e := openEntries(t, &database{source: f})
	for range 3 {
		defer startBlockedView(t, e)()
	}
	requireNoError(t, e.Write(t.Context(), e.Inserts("p", 0, 1, "")...))
	assertEntryCount(t, e, "p", 1)
}

func TestWatchReportsOtherHandles(t *testing.T) {
	path := newPath(t)
	e, other := openEntries(t, Driver(path)), openEntries(t, Driver(path))
	ctx, cancel := context.WithCancel(t.Context())
	changes, watchResult := make(chan driver.Key, 100), make(chan error)
	go func() { watchResult <- e.Watch(ctx, e.Table, func(key driver.Key) { changes <- key }) }()
	<-changes

	requireNoError(t, e.Write(ctx, e.Inserts("own", 0, 1, "")...))
	time.Sleep(3 * watchInterval)
	if len(changes) > 0 {
		t.Error("Watch reported the handle's own write, expected no report")
	}
	requireNoError(t, other.Write(ctx, other.Inserts("other", 0, 1, "")...))
	<-changes
	cancel()
	requireNoError(t, <-watchResult)
}

func TestWrongTypeIsCorrupt(t *testing.T) {
	path := newPath(t)
	e := openEntries(t, Driver(path))
	openSQL(t, path, "DROP TABLE agentstore_entries",
		"CREATE TABLE agentstore_entries (parent, offset, alias, text, PRIMARY KEY (parent, offset))",
		"INSERT INTO agentstore_entries VALUES ('p', 'secret', NULL, ''), ('q', 1, NULL, 1.5), ('r', 1, 7, '')")
	for _, parent := range []string{"p", "q", "r"} {
		err := e.View(t.Context(), func(r driver.Reader) error {
			return r.Scan(e.Of(parent), func(driver.Row) bool { return true })
		})
		assertErrorIs(t, err, spec.ErrCorrupt)
		if strings.Contains(err.Error(), "secret") {
			t.Errorf("the error contains a stored value: %v", err)
		}
	}
}
