package mongo_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/mongo/internal/mongod"
	"github.com/agentstore/agentstore/spec"
)

// TestFailover kills the primary of a three-member replica set AGENTSTORE_FAILOVERS times, while
// four handles append to one thread.
func TestFailover(t *testing.T) {
	failoverCount, err := strconv.Atoi(cmp.Or(os.Getenv("AGENTSTORE_FAILOVERS"), "1"))
	if err != nil || failoverCount < 1 {
		t.Fatal("AGENTSTORE_FAILOVERS must be a positive integer")
	}
	var members []*mongod.Process
	var addrs []string
	for range 3 {
		member := startMongod(t, mongod.GetReplicaSetFlags()...)
		members, addrs = append(members, member), append(addrs, member.Addr)
	}
	requireNoError(t, mongod.InitiateReplicaSet(t.Context(), addrs[0], addrs...))
	replicaSetURL := "mongodb://" + strings.Join(addrs, ",")
	url := replicaSetURL + "/threads?serverSelectionTimeoutMS=120000"

	// Two of the writers have a timeout shorter than an election. For each timeout, one writer has
	// a commit in progress when the primary is killed.
	var writers []*appender
	for i, timeout := range []time.Duration{time.Minute, time.Minute, time.Second, time.Second} {
		store, err := mongo.Open(t.Context(), url+"&appName="+[]string{faultyAppName, "healthy"}[i%2])
		requireNoError(t, err)
		defer store.Close()
		writers = append(writers, &appender{store: store, name: fmt.Sprint("w", i), timeout: timeout})
	}
	_, err = writers[0].store.CreateThread(t.Context(), spec.ThreadInput{ID: failoverThreadID, Actor: spec.Actor{ID: "ana"}})
	requireNoError(t, err)
	watchedDriver := openDriver(t, mongo.Driver(replicaSetURL+"/counters"))
	waitForChange := startWatch(t, watchedDriver)
	waitForChange("")

	group, groupCtx := errgroup.WithContext(t.Context())
	loadCtx, stop := context.WithCancel(groupCtx)
	defer stop()
	for _, w := range writers {
		group.Go(func() error { return w.runLoop(loadCtx) })
	}
	waitForProgress := func() {
		for _, w := range writers {
			for targetCount := w.acknowledgedCount.Load() + 20; w.acknowledgedCount.Load() < targetCount; time.Sleep(10 * time.Millisecond) {
				if groupCtx.Err() != nil {
					t.Fatal(group.Wait())
				}
			}
		}
	}
	db := connectDatabase(t, url)
	for round := range failoverCount {
		waitForProgress()
		var hello struct{ Me string }
		requireNoError(t, db.RunCommand(t.Context(), bson.M{"hello": 1}).Decode(&hello))
		for _, member := range members {
			if member.Addr == hello.Me {
				injectCommitFaults(t, member, round%2 == 0)
				member.Kill()
				waitForProgress()
				requireNoError(t, member.Restart(t.Context()))
				waitUntilRejoined(t, member)
			}
		}
	}
	stop()
	requireNoError(t, group.Wait())
	checkAppends(t, writers)

	requireNoError(t, incrementCounter(t.Context(), watchedDriver, "a", driver.Guards{}))
	waitForChange("a")
}

const faultyAppName = "faulty"

// injectCommitFaults makes member return an error for each commit, either before or after
// executing it, and waits until the failpoint has triggered 6 times.
func injectCommitFaults(t *testing.T, member *mongod.Process, afterCommit bool) {
	admin := connectDatabase(t, mongod.FormatDirectURL(member.Addr)).Client().Database("admin")
	fault := bson.M{"failCommands": bson.A{"commitTransaction"}, "appName": faultyAppName}
	if afterCommit {
		fault["writeConcernError"] = bson.M{"code": 64, "errmsg": "waiting for replication timed out"}
	} else {
		fault["closeConnection"] = true
	}
	requireNoError(t, configureFailpoint(admin, "alwaysOn", fault))
	requireNoError(t, admin.RunCommand(t.Context(), bson.D{
		{Key: "waitForFailPoint", Value: "failCommand"}, {Key: "timesEntered", Value: 6}, {Key: "maxTimeMS", Value: 60_000},
	}).Err())
}

func waitUntilRejoined(t *testing.T, member *mongod.Process) {
	admin := connectDatabase(t, mongod.FormatDirectURL(member.Addr)).Client().Database("admin")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	for {
		// A member closes its connections during rollback, so errors are expected.
		var hello struct{ Secondary, IsWritablePrimary bool }
		_ = admin.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello)
		if hello.Secondary || hello.IsWritablePrimary {
			return
		}
		requireNoError(t, ctx.Err())
		time.Sleep(100 * time.Millisecond)
	}
}

const failoverThreadID = "shared"

// appender appends messages numbered from 0, and reads the thread after each.
type appender struct {
	store   spec.Store
	name    string
	timeout time.Duration

	acknowledgedCount   atomic.Int64
	unknownOutcomeCount int
	lastReadIDs         []string // the ID of the newest message in each read
}

func (a *appender) formatMessageID(n int64) string { return fmt.Sprint(a.name, "-", n) }

func (a *appender) runLoop(loadCtx context.Context) error {
	ctx := context.WithoutCancel(loadCtx)
	for n := int64(0); loadCtx.Err() == nil; n = a.acknowledgedCount.Add(1) {
		if err := a.appendWithRetry(ctx, a.formatMessageID(n)); err != nil {
			return err
		}
		window, err := a.store.LoadThreadForTurn(ctx, failoverThreadID, new(1))
		if err != nil {
			return err
		}
		if len(window.Messages) == 0 {
			return fmt.Errorf("the thread is empty after appending %s", a.formatMessageID(n))
		}
		a.lastReadIDs = append(a.lastReadIDs, window.Messages[0].ID)
	}
	return nil
}

// appendWithRetry repeats the call until it is acknowledged.
func (a *appender) appendWithRetry(ctx context.Context, id string) error {
	for {
		ctx, cancel := context.WithTimeout(ctx, a.timeout)
		_, err := a.store.AppendMessage(ctx, failoverThreadID, spec.MessageInput{ID: id, Role: spec.RoleUser, Content: id})
		cancel()
		switch {
		case a.timeout == time.Minute: // This timeout exceeds a failover, so any error fails the test.
			return err
		case errors.Is(err, spec.ErrOutcomeUnknown):
			a.unknownOutcomeCount++
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		}
	}
}

func checkAppends(t *testing.T, writers []*appender) {
	store := writers[0].store
	thread, err := store.GetThread(t.Context(), failoverThreadID)
	requireNoError(t, err)
	positions := map[string]int{} // 1-based, so that 0 means missing
	for i, message := range thread.Messages {
		positions[message.ID] = i + 1
	}
	acknowledgedCount, unknownOutcomeCount := 0, 0
	for _, w := range writers {
		lastReadPosition := 0
		for n, lastReadID := range w.lastReadIDs {
			id := w.formatMessageID(int64(n))
			if positions[id] <= lastReadPosition {
				t.Fatalf("message %s has position %d (0 if missing), expected more than %d, which its writer had already read", id, positions[id], lastReadPosition)
			}
			if lastReadPosition = positions[lastReadID]; lastReadPosition < positions[id] {
				t.Fatalf("stale read: after appending %s at position %d, the writer read %s at position %d as the newest message", id, positions[id], lastReadID, lastReadPosition)
			}
		}
		acknowledgedCount, unknownOutcomeCount = acknowledgedCount+len(w.lastReadIDs), unknownOutcomeCount+w.unknownOutcomeCount
	}
	if len(thread.Messages) != acknowledgedCount {
		t.Errorf("stored message count = %d, expected the %d acknowledged", len(thread.Messages), acknowledgedCount)
	}
	if problems, err := store.Verify(t.Context()); err != nil || len(problems) > 0 {
		t.Errorf("Verify = %v, %v; expected no problems", problems, err)
	}
	t.Logf("%d appends, of which %d were retried after an unknown outcome", acknowledgedCount, unknownOutcomeCount)
}
