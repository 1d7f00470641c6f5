package core_test

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// checkTestVersion compares the test version's index and table with the threads.
func checkTestVersion(t *testing.T, store spec.Store) {
	t.Helper()
	expectedCounts := make(map[string]int)
	for record, err := range store.Export(t.Context()) {
		if panicOnError(err); record.Thread != nil {
			expectedCounts[record.Thread.Title]++
		}
	}
	for title, expected := range expectedCounts {
		indexCount, tableCount, err := core.CountThreadsByTitle(t.Context(), store, title)
		if err != nil || indexCount != expected || tableCount != expected {
			t.Errorf("title %q: the index has %d threads and the table %d, with error %v; expected %d", title, indexCount, tableCount, err, expected)
		}
	}
}

func TestFixturesOpenWholeThroughAnotherVersion(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	testAllFixtures(t, checkTestVersion)
}

func TestOnlyAMigrationReportsProgress(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	collectProgress := func(url string) (reports []spec.MigrationProgress) {
		store := mustSucceed(backends.Open(t.Context(), url, spec.WithMigrationProgress(func(report spec.MigrationProgress) {
			reports = append(reports, report)
		})))
		panicOnError(store.Close())
		return reports
	}
	url, _ := extractFixture(t, unfinishedJobsFixture, "sqlite")
	reports := collectProgress(url)
	backfill := slices.DeleteFunc(slices.Clone(reports), func(report spec.MigrationProgress) bool { return report.Step != "table threads" })
	if expected := (spec.MigrationProgress{Version: core.GetSchema().Version, Step: driver.StepSchema}); reports[0] != expected {
		t.Errorf("the first report is %+v, expected %+v", reports[0], expected)
	}
	if len(backfill) < 2 || backfill[0].RowCount >= backfill[1].RowCount {
		t.Errorf("the backfill reported %+v, expected increasing row counts", backfill)
	}
	for _, url := range []string{url, "sqlite:" + filepath.Join(t.TempDir(), "new.db")} {
		if reports := collectProgress(url); reports != nil {
			t.Errorf("opening %s reported %+v, expected nothing", url, reports)
		}
	}
}

func TestOpeningACurrentStoreWritesNothing(t *testing.T) {
	first := &interceptingDriver{Driver: memory.Driver()}
	openStore(t, first)
	second := &interceptingDriver{Driver: first.Driver, isShared: true}
	panicOnError(mustSucceed(core.Open(t.Context(), second)).Close())
	if updateCount := second.updateCount.Load(); updateCount != 0 {
		t.Errorf("Open ran %d updates, expected 0", updateCount)
	}
}

func TestCorruptRowDoesNotPreventMigration(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	url, _ := extractFixture(t, "../testdata/v1.zip", "sqlite")
	db := mustSucceed(sql.Open("sqlite", strings.TrimPrefix(url, "sqlite:")))
	mustSucceed(db.Exec(`UPDATE agentstore_threads SET messages = -1 WHERE id = (SELECT min(id) FROM agentstore_threads)`))
	mustSucceed(db.Exec(`UPDATE agentstore_runs SET held_by = 'fork/missing' WHERE id = (SELECT min(id) FROM agentstore_runs)`))
	panicOnError(db.Close())

	problems := fmt.Sprint(mustSucceed(openURL(t, url).Verify(t.Context())))
	for _, expected := range []string{"threads.messages is outside its domain", "locked by a job that does not exist"} {
		if !strings.Contains(problems, expected) {
			t.Errorf("Verify returned %s, expected a problem with %q", problems, expected)
		}
	}
}

// Version 1 has no check of version tags. It fails on these rows because it reads
// them as a lock of a missing job, and as a job of an unknown kind.
func TestMigrationFencesOutVersion1(t *testing.T) {
	url, _ := extractFixture(t, unfinishedJobsFixture, "sqlite")
	requireNoProblems(t, openURL(t, url))
	db := mustSucceed(sql.Open("sqlite", strings.TrimPrefix(url, "sqlite:")))
	defer db.Close()
	tag := fmt.Sprint("v", core.GetSchema().Version)
	expectedByQuery := map[string]string{`SELECT kind FROM agentstore_jobs WHERE id = 'sole'`: tag + "/fence"}
	for _, table := range []string{"threads", "runs", "usage", "usage_days", "genui_calls", "streams"} {
		expectedByQuery[`SELECT group_concat(DISTINCT ifnull(held_by, 'NULL')) FROM agentstore_`+table] = tag
	}
	for query, expected := range expectedByQuery {
		var actual string
		if err := db.QueryRow(query).Scan(&actual); err != nil || actual != expected {
			t.Errorf("%s returned %q, %v; expected %q", query, actual, err, expected)
		}
	}
}

func TestJobThatCannotFinishDoesNotPreventMigration(t *testing.T) {
	url, _ := extractFixture(t, unfinishedJobsFixture, "sqlite")
	db := mustSucceed(sql.Open("sqlite", strings.TrimPrefix(url, "sqlite:")))
	mustSucceed(db.Exec(`UPDATE agentstore_messages SET role = 'invalid' WHERE id IN ('truncated1049', 'erased1049')`))
	panicOnError(db.Close())

	store := openURL(t, url)
	if _, err := store.AppendMessage(t.Context(), "b0", newUserMessage("", "hi")); err != nil {
		t.Errorf("an append to an unaffected thread returned %v", err)
	}
	if _, err := store.GetThread(t.Context(), "truncated"); !errors.Is(err, spec.ErrCorrupt) {
		t.Errorf("a read of the job's thread returned %v, expected corrupt", err)
	}
}

func TestUndecodableDocumentDoesNotPreventMigration(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	url, db := loadStore(t, extractArchive(t, unfinishedJobsFixture), "mongo")
	// This affects 111 consecutive threads, which span the end of a scan's page.
	filter := bson.M{"_id": bson.M{"$regex": "^b2"}}
	mustSucceed(db.Collection("agentstore_threads").UpdateMany(t.Context(), filter, bson.M{"$set": bson.M{"messages": 1.5}}))

	indexCount, _, err := core.CountThreadsByTitle(t.Context(), openURL(t, url), "title of many")
	if expected := 1100 - 111; err != nil || indexCount != expected {
		t.Errorf("the new index has %d threads, with error %v; expected %d", indexCount, err, expected)
	}
}
