package sqlite

import (
	"archive/zip"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/spec"
)

const version1RowCount = 1000

func openAndCloseDriver(t *testing.T, d driver.Driver, schema driver.Schema) {
	t.Helper()
	requireNoError(t, d.Open(t.Context(), schema, true))
	requireNoError(t, d.Close())
}

func createVersion1Store(t *testing.T) (path string) {
	path = newPath(t)
	e, err := drivertest.OpenEntries(t.Context(), Driver(path))
	requireNoError(t, err)
	requireNoError(t, errors.Join(e.Write(t.Context(), e.Inserts("p", 0, version1RowCount, "text")...), e.Close()))
	return path
}

func queryString(t *testing.T, db *sql.DB, query string) (value string) {
	t.Helper()
	requireNoError(t, db.QueryRow(query).Scan(&value))
	return value
}

// assertSchema compares the database at path with a new store of schema, and checks its integrity.
func assertSchema(t *testing.T, path string, schema driver.Schema) {
	t.Helper()
	const query = `SELECT (SELECT version FROM agentstore_format) || char(10) ||
		group_concat(concat_ws(' ', type, name, tbl_name, sql), char(10) ORDER BY name) FROM sqlite_schema`
	newStorePath, db := newPath(t), openSQL(t, path)
	defer db.Close()
	openAndCloseDriver(t, Driver(newStorePath), schema)
	if diff := cmp.Diff(queryString(t, openSQL(t, newStorePath), query), queryString(t, db, query)); diff != "" {
		t.Errorf("sqlite_schema differs from that of a new store (-expected +actual):\n%s", diff)
	}
	if result := queryString(t, db, "PRAGMA integrity_check"); result != "ok" {
		t.Errorf("integrity_check returned %q, expected ok", result)
	}
}

// assertStoreUpgraded checks a store from createVersion1Store that was upgraded to version 3.
func assertStoreUpgraded(t *testing.T, path string, expectedRowCount int) {
	t.Helper()
	assertSchema(t, path, drivertest.SchemaAtVersion(3))
	actual := queryString(t, openSQL(t, path), "SELECT count(*) FROM agentstore_entries INDEXED BY agentstore_entries__by_offset WHERE score IS NULL")
	if actual != strconv.Itoa(expectedRowCount) {
		t.Errorf("the new index has %s rows, expected %d", actual, expectedRowCount)
	}
}

func TestUpgradeInApplicationDatabase(t *testing.T) {
	for _, parameters := range []string{"", "?_defensive=1"} {
		t.Run("DSN parameters "+parameters, func(t *testing.T) {
			drivertest.RunUpgrade(t, newPath, func(path string) driver.Driver { return newPoolDriver(openSQL(t, path+parameters)) })
		})
	}
}

func TestUpgradedSchemaEqualsNewSchema(t *testing.T) {
	for _, versions := range [][]int{{2, 3}, {3}} {
		filePath, poolPath := createVersion1Store(t), createVersion1Store(t)
		db := openSQL(t, poolPath)
		for _, version := range versions {
			schema := drivertest.SchemaAtVersion(version)
			openAndCloseDriver(t, Driver(filePath), schema)
			assertSchema(t, filePath, schema)
			openAndCloseDriver(t, newPoolDriver(db), schema)
			assertSchema(t, poolPath, schema)
		}
		if actual := queryString(t, db, "PRAGMA writable_schema"); actual != "0" {
			t.Errorf("the application's connection has writable_schema = %s, expected 0", actual)
		}
	}
}

func TestReleasedStoreGetsSchemaOfNewStore(t *testing.T) {
	archive, err := zip.OpenReader("../testdata/v1.zip")
	requireNoError(t, err)
	defer archive.Close()
	content, err := fs.ReadFile(archive, "sqlite.db")
	path, schema := newPath(t), getCoreSchema(t)
	requireNoError(t, errors.Join(err, os.WriteFile(path, content, 0o600)))
	openAndCloseDriver(t, Driver(path), schema)
	assertSchema(t, path, schema)

	// A future version adds a column and an index to every table.
	schema.Version++
	schema.Tables = slices.Clone(schema.Tables)
	for i, original := range schema.Tables {
		table := new(*original)
		added := []int{len(table.Columns)}
		table.Columns = append(slices.Clone(table.Columns), driver.Column{Name: "added", Type: driver.ID, Since: schema.Version})
		table.Indexes = append(slices.Clone(table.Indexes),
			&driver.Index{Name: "by_added", Table: table, Columns: added, Requires: added, Since: schema.Version})
		schema.Tables[i] = table
	}
	openAndCloseDriver(t, Driver(path), schema)
	assertSchema(t, path, schema)
}

// The table's root page is overwritten, so that any read of the table fails.
func TestAddingColumnDoesNotReadTable(t *testing.T) {
	path := createVersion1Store(t)
	db := openSQL(t, path)
	var offset int
	requireNoError(t, db.QueryRow("SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'agentstore_marks'").Scan(&offset))
	requireNoError(t, db.Close())
	content, err := os.ReadFile(path)
	requireNoError(t, err)
	clear(content[offset : offset+minPageSize])
	requireNoError(t, os.WriteFile(path, content, 0o600))

	// Defensive mode forces ALTER TABLE. If that stops scanning, addColumns can always use it.
	schema := drivertest.SchemaAtVersion(3)
	if err := newPoolDriver(openSQL(t, path+"?_defensive=1")).Open(t.Context(), schema, false); err == nil {
		t.Fatal("ALTER TABLE succeeded, expected it to read the corrupt page")
	}
	openAndCloseDriver(t, Driver(path), schema)
}

func TestUpgradeKeepsColumnAddedByApplication(t *testing.T) {
	path := createVersion1Store(t)
	db := openSQL(t, path, "ALTER TABLE agentstore_entries ADD COLUMN extra INT", "UPDATE agentstore_entries SET extra = 7")
	openAndCloseDriver(t, Driver(path), drivertest.SchemaAtVersion(3))
	if actual := queryString(t, db, "SELECT concat_ws(' ', min(extra), count(score)) FROM agentstore_entries"); actual != "7 0" {
		t.Errorf("min(extra) and count(score) are %q, expected 7 and 0", actual)
	}
}

func TestOlderHandleMaintainsNewIndexes(t *testing.T) {
	path := createVersion1Store(t)
	older := openEntries(t, Driver(path))
	requireNoError(t, older.Write(t.Context(), older.Inserts("q", 0, 1, "")...))
	assertEntryCount(t, older, "q", 1)
	openAndCloseDriver(t, Driver(path), drivertest.SchemaAtVersion(3))
	requireNoError(t, older.Write(t.Context(), older.Inserts("q", 1, 2, "")...))
	assertEntryCount(t, older, "q", 2)
	assertStoreUpgraded(t, path, version1RowCount+2)
}

func TestFailedUpgradeChangesNothing(t *testing.T) {
	for pragma, expected := range map[string]string{"max_page_count = 1": "disk is full", "query_only = 1": "readonly"} {
		path := createVersion1Store(t)
		db := openSQL(t, path, "PRAGMA "+pragma)
		err := newPoolDriver(db).Open(t.Context(), drivertest.SchemaAtVersion(3), false)
		if errors.Is(err, spec.ErrOutcomeUnknown) || !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("with %s, Open returned %v, expected %q", pragma, err, expected)
		}
		assertSchema(t, path, drivertest.Schema())

		_, err = db.Exec("PRAGMA max_page_count = 100000; PRAGMA query_only = 0")
		requireNoError(t, err)
		openAndCloseDriver(t, newPoolDriver(db), drivertest.SchemaAtVersion(3))
		assertStoreUpgraded(t, path, version1RowCount)
	}
}

func TestKilledUpgradeChangesNothing(t *testing.T) {
	const reportVariable = "AGENTSTORE_TEST_KILL_AT_REPORT"
	schema := drivertest.SchemaAtVersion(3)
	if path := awaitChildStart(); path != "" {
		remaining, err := strconv.Atoi(os.Getenv(reportVariable))
		requireNoError(t, err)
		schema.Progress = func(string, int64) {
			if remaining--; remaining == 0 {
				fmt.Println("killing")
				process, err := os.FindProcess(os.Getpid())
				requireNoError(t, errors.Join(err, process.Kill()))
				select {}
			}
		}
		openAndCloseDriver(t, Driver(path), schema)
		return
	}

	path := createVersion1Store(t)
	const reportCount = 5 // the schema step and four indexes
	for report := 1; report <= reportCount; report++ {
		t.Setenv(reportVariable, strconv.Itoa(report))
		if output, err := runChildProcesses(t, path, 1); err == nil || output != "killing\n" {
			t.Fatalf("the child ended with error %v and output %q, expected a kill at report %d", err, output, report)
		}
		assertSchema(t, path, drivertest.Schema())
	}
	openAndCloseDriver(t, Driver(path), schema)
	assertStoreUpgraded(t, path, version1RowCount)
}

func TestOneOfEightProcessesUpgrades(t *testing.T) {
	if path := awaitChildStart(); path != "" {
		schema := drivertest.SchemaAtVersion(3)
		schema.Progress = func(step string, _ int64) { fmt.Println("step", step) }
		openAndCloseDriver(t, Driver(path), schema)
		return
	}

	path := createVersion1Store(t)
	if output, err := runChildProcesses(t, path, 8); err != nil || strings.Count(output, "step "+driver.StepSchema) != 1 {
		t.Errorf("the children ended with error %v, expected none and exactly one upgrade:\n%s", err, output)
	}
	assertStoreUpgraded(t, path, version1RowCount)
}
