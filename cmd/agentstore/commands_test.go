package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
)

func assertOutput(t *testing.T, line, expected string) {
	t.Helper()
	if diff := cmp.Diff(strings.TrimPrefix(expected, "\n")+"\n", mustRunCommand(t, line)); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", line, diff)
	}
}

func TestInspectionCommands(t *testing.T) {
	setUpSampleStore(t)
	assertOutput(t, "threads sqlite:app.db", `
THREAD   ACTOR  UPDATED               TRANSIENT  ACTIVE RUN  TITLE
scratch  bo     2020-01-03T09:00:00Z  true       -           New chat
trip     ana    2020-01-02T09:00:00Z  false      -           Lisbon`)
	assertOutput(t, "threads sqlite:app.db --actor ana --json", `
{"id":"trip","title":"Lisbon","transient":false,"createdAt":"2020-01-02T09:00:00.000Z","updatedAt":"2020-01-02T09:00:00.000Z","lastMessagePreview":"Done."}`)
	assertOutput(t, "thread sqlite:app.db trip", `
Thread      trip
Title       Lisbon
Actor       ana
Created     2020-01-02T09:00:00Z
Updated     2020-01-02T09:00:00Z
Transient   false
Messages    2

user  2020-01-02T09:00:00Z  m1
  | Book a café.
  | For two.

assistant  2020-01-02T09:00:00Z  m2
  | Done.
  call book: {"seats":2}
  result book: true`)
	assertOutput(t, "runs sqlite:app.db", `
RUN    THREAD   ACTOR  STATUS     STARTED               FINISHED              STEPS  USD   ERROR
run-3  scratch  bo     failed     2020-01-03T09:00:00Z  2020-01-03T09:00:00Z  -      -     no model
run-2  trip     ana    running    2020-01-03T09:00:00Z  -                     -      -     -
run-1  trip     ana    completed  2020-01-02T09:00:00Z  2020-01-02T09:00:00Z  2      0.25  -`)
	assertOutput(t, "runs sqlite:app.db --thread trip --status Running --json", `
{"runId":"run-2","threadId":"trip","actorRef":"ana","status":"running","startedAt":"2020-01-03T09:00:00.000Z"}`)
	assertOutput(t, "streams sqlite:app.db -n 1", `
STREAM  ACTOR  LIFECYCLE  CREATED               COMPLETED             FIRST  NEXT  CHUNKS  BYTES
run-1   ana    ephemeral  2020-01-02T09:00:00Z  2020-01-02T09:00:00Z  0      6     3       10`)
	assertOutput(t, "usage sqlite:app.db ana", `
DAY         MODEL  TOKENS  USD   OF WHICH ESTIMATED
2020-01-02  small  15      0.25  0
2020-01-03  large  100     1     1
total       -      115     1.25  1`)
	assertOutput(t, "usage sqlite:app.db ana --to 2020-01-02 --json", `
{"day":"2020-01-02","modelId":"small","usedTokens":15,"costUsd":0.25,"estimatedCostUsd":0}`)

	assertCommandFails(t, "thread sqlite:app.db typo", "not_found")
	assertCommandFails(t, "runs sqlite:app.db --status done", "invalid")
	assertCommandFails(t, "runs sqlite:app.db --status=", "running, completed, failed, cancelled")
	assertCommandFails(t, "usage sqlite:app.db ana --from 2020-01-03 --to 2020-01-02", "--from 2020-01-03 is after --to 2020-01-02")
	assertCommandFails(t, "threads sqlite:app.db --actor=", "an id must be")
	assertCommandFails(t, "usage sqlite:app.db", "Usage: agentstore usage STORE ACTOR")
}

func TestTailReportsMissingOffsets(t *testing.T) {
	setUpSampleStore(t)
	for _, follow := range []string{"--follow", "--follow=false"} {
		expected := commandResult{0, "café\nbye\n", "[1 chunk missing from offset 2]\n[2 chunks missing from offset 4]\n"}
		if actual := runCommand(t, "", "tail", "sqlite:app.db", "run-1", follow); actual != expected {
			t.Errorf("%s: result = %+v, expected %+v", follow, actual, expected)
		}
		assertOutput(t, "tail sqlite:app.db run-1 --from 3 --json "+follow, `
{"offset":3,"chunk":"bye\n"}
{"offset":4,"chunk":"","skipped":2}`)
	}
	assertCommandFails(t, "tail sqlite:app.db typo", "not_found")
}

func TestListsReadAllPages(t *testing.T) {
	t.Chdir(t.TempDir())
	const itemCount = 120
	var calls, expected strings.Builder
	for i := range itemCount {
		fmt.Fprintf(&calls, `{"op":"transcript.record","args":{"stream":"s","entries":[{"offset":%d,"chunk":"%[1]d\n"}]}}`+"\n", i)
		fmt.Fprintf(&calls, `{"op":"createThread","args":{"actor":{"id":"ana"}}}`+"\n")
		fmt.Fprintln(&expected, i)
	}
	runCommand(t, calls.String(), "replay", "sqlite:app.db")
	assertOutput(t, "tail sqlite:app.db s", strings.TrimSpace(expected.String()))
	if actual := strings.Count(mustRunCommand(t, "threads sqlite:app.db --json"), "\n"); actual != itemCount {
		t.Errorf("listed %d threads, expected %d", actual, itemCount)
	}
}

func TestOutputEscapesControlCharacters(t *testing.T) {
	t.Chdir(t.TempDir())
	const id = "x\x1b[2J\a\r\x7f\u009b\u202e\u2066\u2028"
	calls := strings.ReplaceAll(`
{"op":"createThread","args":{"id":%,"actor":{"id":%},"title":%,"metadata":%},"at":0}
{"op":"appendMessage","args":{"id":%,"threadId":%,"role":"user","content":%,"toolCalls":[{"id":%,"name":%,"input":%}]}}
{"op":"recordRunStart","args":{"runId":%,"threadId":%,"actor":{"id":%}}}
{"op":"recordUsage","args":{"threadId":%,"actorRef":%,"modelId":%,"purpose":"chat","usage":{"inputTokens":1,"outputTokens":1}}}
{"op":"transcript.flush","args":{"stream":%,"lifecycle":"ephemeral","source":{"nextOffset":0,"entries":[{"offset":0,"chunk":%},{"offset":1,"chunk":{"base64":"wg=="}},{"offset":2,"chunk":{"base64":"m5vC"}}]}}}`,
		"%", "\"x\\u001b[2J\\u0007\\r\x7f\u009b\u202e\u2066\u2028\"")
	if actual := runCommand(t, calls, "replay", "sqlite:app.db"); actual.status != 0 || strings.Contains(actual.stdout, `{"error"`) {
		t.Fatalf("replay failed: %+v", actual)
	}
	for _, args := range [][]string{
		{"threads"}, {"threads", "--actor", id}, {"thread", id}, {"thread", id + "?"}, {"runs"}, {"streams"},
		{"tail", id}, {"usage", id}, {"sweep", "--dry-run"},
	} {
		for _, format := range []string{"--json=false", "--json"} {
			actual := runCommand(t, "", append([]string{args[0], "sqlite:app.db", format}, args[1:]...)...)
			output := actual.stdout + actual.stderr
			if !strings.Contains(output, `\u202e`) || strings.ContainsAny(output, "\x1b\a\r\x7f\u009b\u202e\u2066\u2028") || !utf8.ValidString(output) {
				t.Errorf("%q %s printed %q, expected escaped control characters", args, format, output)
			}
			for line := range strings.Lines(actual.stdout) {
				if format == "--json" && !json.Valid([]byte(line)) {
					t.Errorf("%q printed %q, which is not JSON", args, line)
				}
			}
		}
	}
}

func TestRemovalCommands(t *testing.T) {
	for line, expected := range map[string]string{
		"sweep sqlite:app.db":                            "run-1\nRemoved 1 stream.",
		"purge sqlite:app.db --older-than 30d":           "Removed 1 thread, 0 messages.",
		"purge sqlite:app.db --before 2020-01-03T09:01Z": "Removed 1 thread, 0 messages.",
		"erase sqlite:app.db ana":                        "Removed 1 thread, 2 messages, 2 runs, 2 usage rows, 0 telemetry rows, 1 stream.",
	} {
		t.Run(line, func(t *testing.T) {
			setUpSampleStore(t)
			originalDump := mustRunCommand(t, "export sqlite:app.db")
			assertOutput(t, line+" --dry-run", strings.Replace(expected, "Removed", "Would remove", 1))
			if mustRunCommand(t, "export sqlite:app.db") != originalDump {
				t.Error("the dry run changed the store")
			}
			assertOutput(t, line, expected)
			if mustRunCommand(t, "export sqlite:app.db") == originalDump {
				t.Error("nothing was removed")
			}
		})
	}
}

func TestRemovalFilters(t *testing.T) {
	setUpSampleStore(t)
	assertOutput(t, "sweep sqlite:app.db --retention 36500d --json", `{"streams":[],"dryRun":false}`)
	assertOutput(t, "purge sqlite:app.db --before 2020-01-03T10:00+01 --json",
		`{"threads":0,"messages":0,"runs":0,"usageRows":0,"genuiCalls":0,"streams":0,"dryRun":false}`)
	assertCommandFails(t, "purge sqlite:app.db", "is required")
	assertCommandFails(t, "purge sqlite:app.db --before 2020-01-04", "no time zone")
	assertCommandFails(t, "purge sqlite:app.db --before 2020-01-04T00:00Z --older-than 1d", "exactly one of --older-than and --before")
	assertCommandFails(t, "purge sqlite:app.db --before 1577960000", "is not a time such as 2027-01-02T09:00:00Z\n")
	for _, age := range []string{"-1h", "30", "1h30d", "200000d", "d"} {
		assertCommandFails(t, "purge sqlite:app.db --older-than="+age, "expected a duration")
	}
}

func TestVerifyReportsCorruption(t *testing.T) {
	setUpSampleStore(t)
	assertOutput(t, "verify sqlite:app.db", "No problems.")
	assertOutput(t, "verify sqlite:app.db --json", `{"problems":[]}`)

	db, err := sql.Open("sqlite", "app.db")
	requireNoError(t, err)
	_, err = db.ExecContext(t.Context(), "DELETE FROM agentstore_chunks")
	requireNoError(t, errors.Join(err, db.Close()))
	if actual := runCommand(t, "", "verify", "sqlite:app.db"); actual.status != exitFailure || !strings.Contains(actual.stdout, "run-1") {
		t.Errorf("result = %+v, expected a problem with run-1", actual)
	}
}

func TestExportImportCopy(t *testing.T) {
	setUpSampleStore(t)
	expected := mustRunCommand(t, "export sqlite:app.db")
	mustRunCommand(t, "export sqlite:app.db -o backup.jsonl")
	assertOutput(t, "import badger:data backup.jsonl", "Imported 15 records.")
	assertOutput(t, "copy badger:data sqlite:new.db --json", `{"records":15}`)
	assertOutput(t, "export sqlite:new.db", strings.TrimSpace(expected))

	assertCommandFails(t, "import sqlite:new.db backup.jsonl", "exists")
	assertCommandFails(t, "copy sqlite:app.db sqlite:app.db", "exists")
	if actual := runCommand(t, expected[:len(expected)-10], "import", "sqlite:truncated.db"); actual.status != exitFailure || !strings.Contains(actual.stderr, "nothing was imported: line 17") {
		t.Errorf("import of a truncated dump = %+v, expected an error at line 17", actual)
	}
	if actual := mustRunCommand(t, "export sqlite:app.db --actor bo"); !strings.Contains(actual, "scratch") || strings.Contains(actual, "ana") {
		t.Errorf("expected only the records of actor bo, actual:\n%s", actual)
	}
	assertCommandFails(t, "export sqlite:app.db --actor=", "an id must be")
}

func TestExportOverwritesOnlyDumps(t *testing.T) {
	setUpSampleStore(t)
	mustRunCommand(t, "export sqlite:app.db --actor bo -o backup.jsonl")
	mustRunCommand(t, "export sqlite:app.db -o backup.jsonl")
	assertCommandFails(t, "export sqlite:app.db -o app.db", "not a dump")
	assertCommandFails(t, "export sqlite:app.db -o .", "not a regular file")
	assertCommandFails(t, "export sqlite:app.db -o typo/backup.jsonl", `directory "typo" does not exist`)
	assertCommandFails(t, "export sqlite:app.db --output=", "the path is empty")
	assertOutput(t, "export sqlite:app.db", strings.TrimSpace(readTextFile(t, "backup.jsonl")))
	if info, err := os.Stat("backup.jsonl"); err != nil || runtime.GOOS != "windows" && info.Mode() != fs.FileMode(0o600) {
		t.Errorf("Stat = %v, %v; expected mode 0600", info, err)
	}
}
