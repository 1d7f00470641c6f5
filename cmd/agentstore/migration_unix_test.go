//go:build unix

package main

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

// nobodyID is the user and group of a child process if the test runs as root, which ignores file
// permissions.
const nobodyID = 65534

// setUpSharedDirectory changes to a directory that every user can write, and which contains the
// version 1 stores and a copy of the command.
func setUpSharedDirectory(t *testing.T) {
	directory, err := os.MkdirTemp("", "agentstore-migration-") // Only its owner can enter t.TempDir.
	requireNoError(t, err)
	t.Cleanup(func() {
		requireNoError(t, os.Chmod(directory, 0o700))
		requireNoError(t, os.RemoveAll(directory))
	})
	extractVersion1Stores(t, directory)
	executablePath, err := os.Executable()
	requireNoError(t, err)
	t.Chdir(directory)
	requireNoError(t, os.WriteFile("agentstore", []byte(readTextFile(t, executablePath)), 0o700))
	for path, mode := range map[string]os.FileMode{".": 0o777, "agentstore": 0o755, "sqlite.db": 0o666} {
		requireNoError(t, os.Chmod(path, mode))
	}
}

// runShellScript runs script as a user to whom file permissions apply.
func runShellScript(t *testing.T, script string) commandResult {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobodyID, Gid: nobodyID}}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return commandResult{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// openSQLiteReader keeps the store open until the test ends, so that its -wal and -shm files exist,
// and the first write that a command needs is the migration's.
func openSQLiteReader(t *testing.T) {
	path, err := filepath.Abs("sqlite.db")
	requireNoError(t, err)
	db, err := sql.Open("sqlite", path)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, db.Close()) })
	_, err = db.ExecContext(t.Context(), "SELECT count(*) FROM sqlite_schema")
	requireNoError(t, err)
}

func TestFailedMigrationReportsCauseAndLosesNothing(t *testing.T) {
	const migrationError = `migrating the store to version \d+: .*`
	for _, testCase := range []struct {
		name          string
		readOnlyPath  string
		fileSizeLimit string // the argument of ulimit -f
		hasReader     bool
		expectedError string // a regular expression
	}{
		{"read-only file", "sqlite.db", "unlimited", false, migrationError + "readonly database"},
		{"read-only directory", ".", "unlimited", false, "readonly database"},
		{"full disk during the migration", "", "1", true, migrationError + "disk"},
		{"full disk before the migration", "", "1", false, `opening "sqlite.db": .*disk`},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			setUpSharedDirectory(t)
			if testCase.hasReader {
				openSQLiteReader(t)
			}
			if testCase.readOnlyPath != "" {
				requireNoError(t, os.Chmod(testCase.readOnlyPath, 0o555))
			}
			actual := runShellScript(t, "ulimit -f "+testCase.fileSizeLimit+" && exec ./agentstore threads sqlite:sqlite.db")
			errorPattern := regexp.MustCompile("(?m)^agentstore: .*" + testCase.expectedError)
			if actual.status != exitFailure || actual.stdout != "" || !errorPattern.MatchString(actual.stderr) || strings.Contains(actual.stderr, "Migrated") {
				t.Errorf("result = %+v, expected a failure that matches %s", actual, errorPattern)
			}

			// SQLite gives its -wal and -shm files the permissions of the database.
			paths, err := filepath.Glob("sqlite.db*")
			requireNoError(t, err)
			for _, path := range append(paths, ".") {
				requireNoError(t, os.Chmod(path, 0o777))
			}
			retried := runCommand(t, "", "export", "sqlite:sqlite.db")
			assertMigrationReported(t, retried.stderr, "sqlite:sqlite.db")
			mustRunCommand(t, "import sqlite:expected.db dump.jsonl")
			assertOutput(t, "export sqlite:expected.db", strings.TrimSpace(retried.stdout))
			assertOutput(t, "verify sqlite:sqlite.db", "No problems.")
		})
	}
}
