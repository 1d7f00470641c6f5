package main

import (
	"archive/zip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"

	"github.com/agentstore/agentstore/spec"
)

// extractVersion1Stores writes sqlite.db, badger/ and their dump.jsonl to directory.
func extractVersion1Stores(t *testing.T, directory string) {
	t.Helper()
	archive, err := zip.OpenReader("../../backends/testdata/v1.zip")
	requireNoError(t, err)
	defer archive.Close()
	requireNoError(t, os.CopyFS(directory, archive))
}

// assertMigrationReported checks that stderr starts with the report of a complete migration of url,
// and returns the text after the report.
func assertMigrationReported(t *testing.T, stderr, url string) (remainder string) {
	t.Helper()
	target := regexp.QuoteMeta(url) + ` to format version \d+\.\n`
	report := regexp.MustCompile(`^Migrating ` + target + `(  .+ rows?\n)*Migrated ` + target).FindString(stderr)
	if report == "" {
		t.Errorf("stderr = %q, expected a report of the migration of %s", stderr, url)
	}
	return stderr[len(report):]
}

func TestEveryCommandReportsMigration(t *testing.T) {
	commandLines := map[string]string{
		"replay": "replay %", "export": "export %", "import": "import % dump.jsonl", "copy": "copy % memory:",
		"threads": "threads %", "thread": "thread % trip", "runs": "runs % --json", "streams": "streams %",
		"tail": "tail % run-1", "usage": "usage % ana", "verify": "verify %",
		"sweep": "sweep % --dry-run", "purge": "purge % --before 2030-01-01T00:00Z --dry-run", "erase": "erase % ana --dry-run",
	}
	for _, cmd := range newRootCommand().Commands() {
		if slices.Contains([]string{"conform", "bench"}, cmd.Name()) { // They open only scratch stores.
			continue
		}
		for _, url := range []string{"sqlite:sqlite.db", "badger:badger"} {
			t.Run(cmd.Name()+"/"+url, func(t *testing.T) {
				directory := t.TempDir()
				extractVersion1Stores(t, directory)
				t.Chdir(directory)
				args := strings.Fields(strings.Replace(commandLines[cmd.Name()], "%", url, 1))
				const script = `{"op":"transcript.count"}` + "\n" + `{"op":"reopen"}` + "\n"

				actual := runCommand(t, script, args...)
				actual.stderr = assertMigrationReported(t, actual.stderr, url)
				if expected := runCommand(t, script, args...); actual != expected {
					t.Errorf("result without the report = %+v, expected %+v as on the migrated store", actual, expected)
				}
				// import fails, because the store is not empty.
				if (actual.status == 0) == (cmd.Name() == "import") {
					t.Errorf("unexpected exit status in %+v", actual)
				}
			})
		}
	}
}

func TestNewStoreReportsNoMigration(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, url := range []string{"memory:", "sqlite:app.db", "badger:data"} {
		if actual := runCommand(t, "", "replay", url); actual != (commandResult{}) {
			t.Errorf("replay %s: result = %+v, expected success without output", url, actual)
		}
	}
}

func newTestReporter(url string) (reporter *migrationReporter, stderr *strings.Builder) {
	cmd, stderr := new(cobra.Command), new(strings.Builder)
	cmd.SetErr(stderr)
	return newMigrationReporter(cmd, url), stderr
}

func TestMigrationProgressIsRateLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reporter, stderr := newTestReporter("sqlite:app.db")
		reporter.reportProgress(spec.MigrationProgress{Version: 2, Step: "schema"})
		for rowCount := int64(0); rowCount <= 10_000; rowCount += 1000 {
			reporter.reportProgress(spec.MigrationProgress{Version: 2, Step: "table threads", RowCount: rowCount})
			time.Sleep(migrationReportInterval / 4)
		}
		reporter.reportProgress(spec.MigrationProgress{Version: 2, Step: "table runs", RowCount: 1})
		reporter.reportCompletion()

		const expected = `Migrating sqlite:app.db to format version 2.
  table threads: 1000 rows
  table threads: 5000 rows
  table threads: 9000 rows
  table runs: 1 row
Migrated sqlite:app.db to format version 2.
`
		if diff := cmp.Diff(expected, stderr.String()); diff != "" {
			t.Errorf("stderr (-expected +actual):\n%s", diff)
		}
	})
}

func TestMigrationReportOmitsPasswords(t *testing.T) {
	for url, storeName := range map[string]string{
		"mongodb://ana:hunter2@a:1,b:2/app?replicaSet=rs":          "mongodb://a:1,b:2/app",
		"\tMongoDB+SRV://ana:hun?ter2@host/app":                    "MongoDB+SRV://host/app",
		"mongodb://host/app?tlsCertificateKeyFilePassword=hunter2": "mongodb://host/app",
		"mongodb://ana:hunter2@host/app?proxyPassword=hun@ter2":    "mongodb://host/app",
		"badger://data/ana@home?":                                  "badger://data/ana@home?",
		"sqlite:a\x1b.db":                                          `sqlite:a\u001b.db`,
	} {
		reporter, stderr := newTestReporter(url)
		reporter.reportProgress(spec.MigrationProgress{Version: 2, Step: "schema"})
		if expected := "Migrating " + storeName + " to format version 2.\n"; stderr.String() != expected {
			t.Errorf("url %q: stderr = %q, expected %q", url, stderr, expected)
		}
	}
}
