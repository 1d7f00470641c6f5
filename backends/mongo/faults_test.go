package mongo_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	mongodb "go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

const (
	codeUnknownError    = 8
	codeCommandNotFound = 59
)

func configureFailpoint(admin *mongodb.Database, mode any, data bson.M) error {
	return admin.RunCommand(context.Background(), bson.D{
		{Key: "configureFailPoint", Value: "failCommand"}, {Key: "mode", Value: mode}, {Key: "data", Value: data},
	}).Err()
}

// enableFailpoint makes the server fail commands from the clients of url. A server has only one
// failCommand failpoint, so tests that use it must not run in parallel.
func enableFailpoint(t *testing.T, url string, mode any, data bson.M) (disable func()) {
	t.Helper()
	admin := connectDatabase(t, getServer(t).URL()).Client().Database("admin")
	data["appName"] = connectDatabase(t, url).Name()
	err := configureFailpoint(admin, mode, data)
	if commandErr, ok := errors.AsType[mongodb.CommandError](err); ok && commandErr.Code == codeCommandNotFound {
		testenv.Skip(t, "MongoDB faults were not tested: start the server with --setParameter enableTestCommands=1.")
	}
	requireNoError(t, err)
	disable = func() { requireNoError(t, configureFailpoint(admin, "off", data)) }
	t.Cleanup(disable)
	return disable
}

// stepDownError is a write concern error, which the server returns after it executes the commit.
var stepDownError = bson.M{"code": 189, "errmsg": "stepped down"}

func TestTransientErrorsAreRetried(t *testing.T) {
	url := newEmptyLocation(t)
	d := openDriver(t, mongo.Driver(url))
	for _, testCase := range []struct {
		name, command    string
		failureCount     int
		fault            bson.M
		expectedAttempts int
	}{
		{"connection closed on find", "find", 3, bson.M{"closeConnection": true}, 4},
		{"connection closed on bulkWrite", "bulkWrite", 3, bson.M{"closeConnection": true}, 4},
		{"conflict", "bulkWrite", 3, bson.M{"errorCode": 112}, 4},
		{"not primary on bulkWrite", "bulkWrite", 1, bson.M{"errorCode": 10107}, 2},
		{"connection closed on commit", "commitTransaction", 3, bson.M{"closeConnection": true}, 1},
		{"write concern error on commit", "commitTransaction", 3, bson.M{"writeConcernError": stepDownError}, 1},
		{"aborted commit", "commitTransaction", 2, bson.M{"errorCode": 251}, 3},
		{"commit rejected once", "commitTransaction", 1, bson.M{"errorCode": codeUnknownError}, 1},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			testCase.fault["failCommands"] = bson.A{testCase.command}
			enableFailpoint(t, url, bson.M{"times": testCase.failureCount}, testCase.fault)
			attemptCount := 0
			requireNoError(t, d.Update(t.Context(), func(w driver.Writer) error {
				attemptCount++
				return applyIncrement(w, testCase.name, driver.Guards{})
			}))
			expectCount(t, d, testCase.name, 1)
			if attemptCount != testCase.expectedAttempts {
				t.Errorf("attempt count = %d, expected %d", attemptCount, testCase.expectedAttempts)
			}
		})
	}
}

func TestPersistentErrorsAreClassified(t *testing.T) {
	url := newEmptyLocation(t)
	d := openDriver(t, mongo.Driver(url))
	for _, testCase := range []struct {
		name, command string
		fault         bson.M
		kind          spec.Kind
		substring     string
		expectedCount int64
	}{
		{"rejected write", "bulkWrite", bson.M{"errorCode": codeUnknownError}, spec.KindStorage, "failpoint", 0},
		{"cache too small", "bulkWrite", bson.M{"errorCode": 388}, spec.KindStorage, "wiredTigerCacheSizeGB", 0},
		{"persistent conflict", "bulkWrite", bson.M{"errorCode": 112}, spec.KindDeadline, "", 0},
		{"connection closed on bulkWrite", "bulkWrite", bson.M{"closeConnection": true}, spec.KindDeadline, "", 0},
		{"aborted commits", "commitTransaction", bson.M{"errorCode": 251}, spec.KindDeadline, "", 0},
		{"connection closed on commit", "commitTransaction", bson.M{"closeConnection": true}, spec.ErrOutcomeUnknown, "", 0},
		{"write concern error on commit", "commitTransaction", bson.M{"writeConcernError": stepDownError}, spec.ErrOutcomeUnknown, "", 1},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			expectCount(t, d, testCase.name, 0) // The client has reconnected after the previous fault.
			testCase.fault["failCommands"] = bson.A{testCase.command}
			disable := enableFailpoint(t, url, "alwaysOn", testCase.fault)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if testCase.kind == spec.KindStorage {
				ctx = t.Context()
			}
			expectError(t, incrementCounter(ctx, d, testCase.name, driver.Guards{}), testCase.kind, testCase.substring)
			disable()
			requireNoError(t, incrementCounter(t.Context(), d, "after recovery", driver.Guards{}))
			expectCount(t, d, testCase.name, testCase.expectedCount)
		})
	}
}

func TestDuplicateKeyRetriesAreBounded(t *testing.T) {
	d, attemptCount := openDriver(t, mongo.Driver(newEmptyLocation(t))), 0
	requireNoError(t, insertRows(t.Context(), d, notes, newNoteRow("a", 1, "")))
	expectError(t, d.Update(t.Context(), func(w driver.Writer) error {
		attemptCount++
		return w.Apply([]driver.Write{{Table: notes, New: newNoteRow("a", 1, "")}}, driver.Guards{Gate: driver.GateShared})
	}), spec.KindStorage, "duplicate key")
	if attemptCount < 2 {
		t.Error("Update did not retry after the duplicate key error")
	}
}

func TestReadOnlyUpdateHasNoUnknownOutcome(t *testing.T) {
	url := newEmptyLocation(t)
	d := openDriver(t, mongo.Driver(url))
	enableFailpoint(t, url, "alwaysOn", bson.M{"failCommands": bson.A{"commitTransaction"}, "errorCode": codeUnknownError})
	expectError(t, d.Update(t.Context(), func(w driver.Writer) error {
		_, err := w.Get(counters, driver.Key{newString("a")})
		return err
	}), spec.KindStorage, "failpoint")
}

func TestCancelBeforeCommitChangesNothing(t *testing.T) {
	url := newEmptyLocation(t)
	d := openDriver(t, mongo.Driver(url))
	ctx, cancel := context.WithCancel(t.Context())
	expectError(t, d.Update(ctx, func(w driver.Writer) error {
		defer cancel()
		return applyIncrement(w, "a", driver.Guards{})
	}), spec.KindCanceled, "")

	// The canceled update must also release its lock on the row.
	other, attemptCount := openDriver(t, mongo.Driver(url)), 0
	requireNoError(t, other.Update(t.Context(), func(w driver.Writer) error {
		attemptCount++
		return applyIncrement(w, "a", driver.Guards{})
	}))
	expectCount(t, d, "a", 1)
	if attemptCount > 1 {
		t.Errorf("attempt count of the next update = %d, expected 1", attemptCount)
	}
}

func TestViewKeepsSnapshotAfterErrors(t *testing.T) {
	url := newEmptyLocation(t)
	d := openDriver(t, mongo.Driver(url))
	key := driver.Key{newString("a")}
	requireNoError(t, d.View(t.Context(), func(r driver.Reader) error {
		_, err := r.Get(counters, key)
		requireNoError(t, err)
		requireNoError(t, incrementCounter(t.Context(), d, "a", driver.Guards{}))

		enableFailpoint(t, url, bson.M{"times": 2}, bson.M{"failCommands": bson.A{"find"}, "closeConnection": true})
		if rows, err := r.Get(counters, key); err != nil || rows[0] != nil {
			t.Errorf("Get after closed connections = %v, %v; expected no row, as in the snapshot", rows, err)
		}

		enableFailpoint(t, url, bson.M{"times": 1}, bson.M{"failCommands": bson.A{"find"}, "errorCode": 239})
		_, err = r.Get(counters, key)
		expectError(t, err, spec.KindStorage, "minSnapshotHistoryWindowInSeconds")
		return nil
	}))
}

// startWatch runs d.Watch in the background. waitForChange blocks until it reports id, where ""
// represents the nil key.
func startWatch(t *testing.T, d driver.Driver) (waitForChange func(id string)) {
	ctx, cancel := context.WithCancel(t.Context())
	changes, watchErr := make(chan string), make(chan error, 1)
	go func() {
		watchErr <- d.Watch(ctx, counters, func(key driver.Key) {
			select {
			case changes <- append(key, driver.Value{})[0].Str():
			case <-ctx.Done():
			}
		})
	}()
	t.Cleanup(func() {
		cancel()
		requireNoError(t, <-watchErr)
	})
	return func(id string) {
		t.Helper()
		for timeout := time.After(time.Minute); ; {
			select {
			case actual := <-changes:
				if actual == id {
					return
				}
			case <-timeout:
				t.Fatalf("timed out waiting for Watch to report key %q", id)
			}
		}
	}
}

func TestWatchReopensChangeStream(t *testing.T) {
	url := newEmptyLocation(t)
	writer, waitForChange := openDriver(t, mongo.Driver(url)), startWatch(t, openDriver(t, mongo.Driver(url)))
	waitForChange("")
	requireNoError(t, incrementCounter(t.Context(), writer, "a", driver.Guards{}))
	waitForChange("a")

	const codeHistoryLost = 286
	enableFailpoint(t, url, bson.M{"times": 1}, bson.M{"failCommands": bson.A{"getMore"}, "errorCode": codeHistoryLost})
	waitForChange("")
	requireNoError(t, incrementCounter(t.Context(), writer, "b", driver.Guards{}))
	waitForChange("b")
}
