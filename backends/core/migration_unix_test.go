//go:build unix

package core_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/backends/badger"
	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/spec"
)

// The environment of a child process that migrates a store to the test version.
const (
	urlVariable       = "MIGRATION_TEST_URL"
	killVariable      = "MIGRATION_TEST_KILL_AFTER" // SIGKILL interrupts the transaction after this many progress reports
	fileLimitVariable = "MIGRATION_TEST_MAX_FILE"   // in bytes
)

func TestMain(m *testing.M) {
	url := os.Getenv(urlVariable)
	if url == "" {
		os.Exit(m.Run())
	}
	if err := migrateInChild(url); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func migrateInChild(url string) error {
	core.AddTestVersion()
	if limit, err := strconv.ParseUint(os.Getenv(fileLimitVariable), 10, 64); err == nil {
		panicOnError(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: limit, Max: limit}))
	}
	d := &interceptingDriver{Driver: mongo.Driver(url)}
	switch backend, path, _ := strings.Cut(url, ":"); backend {
	case "sqlite":
		d.Driver = sqlite.Driver(path)
	case "badger":
		d.Driver = badger.Driver(path)
	}
	var reportCount atomic.Int64
	if killAfter, err := strconv.ParseInt(os.Getenv(killVariable), 10, 64); err == nil {
		d.onApply = func(writes []driver.Write, _ driver.Guards) {
			isMigration := slices.ContainsFunc(writes, func(w driver.Write) bool { return w.Table.Name == "migrations" })
			if isMigration && reportCount.Load() >= killAfter {
				panicOnError(syscall.Kill(os.Getpid(), syscall.SIGKILL))
			}
		}
	}
	store, err := core.Open(context.Background(), d, spec.WithMigrationProgress(func(progress spec.MigrationProgress) {
		reportCount.Add(min(progress.RowCount, 1))
	}))
	if err != nil {
		return err
	}
	return store.Close()
}

func runChild(t *testing.T, url string, environment ...string) error {
	child := exec.CommandContext(t.Context(), os.Args[0])
	child.Env = slices.Concat(os.Environ(), environment, []string{urlVariable + "=" + url})
	if output, err := child.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func checkMigratedStore(t *testing.T, url string, expectedDump []byte) {
	t.Helper()
	store := openURL(t, url)
	checkTestVersion(t, store)
	checkContents(t, store, expectedDump)
}

func TestMigrationResumesAfterAKillInEachTransaction(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	for _, backend := range persistentBackends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			url, expectedDump := extractFixture(t, unfinishedJobsFixture, backend)
			killCount := 0
			// Each child but the first commits the transaction in which the last one died.
			// On MongoDB that waits for the dead client's locks, and migrates only one row.
			reportCount := map[string]int{"sqlite": 1, "badger": 1, "mongo": 2}[backend]
			for ; killCount < 20; killCount++ {
				err := runChild(t, url, fmt.Sprint(killVariable, "=", min(killCount, 1)*reportCount))
				if err == nil {
					break
				}
				if !strings.Contains(err.Error(), "signal: killed") {
					t.Fatal(err)
				}
			}
			if killCount < 4 || killCount == 20 {
				t.Errorf("the migration was killed %d times, expected once in each of at least 4 transactions", killCount)
			}
			checkMigratedStore(t, url, expectedDump)
		})
	}
}

func TestEightProcessesMigrateConcurrently(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	for _, backend := range []string{"sqlite", "mongo"} { // Badger allows one process
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			url, expectedDump := extractFixture(t, unfinishedJobsFixture, backend)
			var children sync.WaitGroup
			for range 8 {
				children.Go(func() {
					if err := runChild(t, url); err != nil {
						t.Error(err)
					}
				})
			}
			children.Wait()
			checkMigratedStore(t, url, expectedDump)
		})
	}
}

func TestMigrationResumesAfterAFullDisk(t *testing.T) {
	t.Cleanup(core.AddTestVersion())
	url, expectedDump := extractFixture(t, unfinishedJobsFixture, "sqlite")
	expected := fmt.Sprintf("migrating the store to version %d: ", core.GetSchema().Version)
	if err := runChild(t, url, fmt.Sprint(fileLimitVariable, "=", 400<<10)); err == nil || !strings.Contains(err.Error(), expected) {
		t.Errorf("Open returned %v, expected an error with %q", err, expected)
	}
	checkMigratedStore(t, url, expectedDump)
}

func TestOlderProcessCannotChangeAMigratedStore(t *testing.T) {
	for _, backend := range []string{"sqlite", "mongo"} {
		t.Run(backend, func(t *testing.T) {
			url, expectedDump := extractFixture(t, unfinishedJobsFixture, backend)
			ctx, older, version := t.Context(), openURL(t, url), core.GetSchema().Version
			panicOnError(runChild(t, url))

			_, reopenErr := backends.Open(ctx, url)
			for op, err := range map[string]error{
				"Open":           reopenErr,
				"CreateThread":   getError(older.CreateThread(ctx, spec.ThreadInput{Actor: ana})),
				"AppendMessage":  getError(older.AppendMessage(ctx, "forked", newUserMessage("", "hi"))),
				"SetMessageUI":   older.SetMessageUI(ctx, "forked0", nil),
				"TruncateFrom":   older.TruncateFrom(ctx, "forked", "forked0"),
				"RecordRunStart": older.RecordRunStart(ctx, spec.RunStart{RunID: "new", ThreadID: "forked", Actor: ana}),
				"RecordChunks":   getError(older.RecordChunks(ctx, spec.StreamInput{ID: "truncated"}, []spec.Chunk{{Offset: 9}})),
				"EraseActor":     getError(older.EraseActor(ctx, spec.Erasure{ActorRef: "ana"})),
			} {
				expected := fmt.Sprintf("version %d, and this release reads versions 1 to %d", version+1, version)
				if !errors.Is(err, spec.ErrFormat) || !strings.Contains(err.Error(), expected) {
					t.Errorf("%s returned %v, expected format with %q", op, err, expected)
				}
			}
			panicOnError(older.Close())
			t.Cleanup(core.AddTestVersion())
			checkMigratedStore(t, url, expectedDump)
		})
	}
}

func getError[T any](_ T, err error) error { return err }
