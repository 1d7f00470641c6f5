package mongo_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
)

func TestGuardsConflict(t *testing.T) {
	url := newEmptyLocation(t)
	outer, inner := openDriver(t, mongo.Driver(url)), openDriver(t, mongo.Driver(url))
	requireNoError(t, insertRows(t.Context(), outer, counters, newCounterRow("parent", 0)))
	var (
		none       driver.Guards
		readParent = driver.Guards{Pins: []driver.Ref{{Table: counters, Key: driver.Key{newString("parent")}}}}
		lockA      = driver.Guards{Locks: []string{"a"}}
		lockB      = driver.Guards{Locks: []string{"b"}}
		shared     = driver.Guards{Gate: driver.GateShared}
		exclusive  = driver.Guards{Gate: driver.GateExclusive}
	)
	for _, testCase := range []struct {
		name                     string
		outerGuards, innerGuards driver.Guards
		innerCounterID           string
		expectedAttempts         int
	}{
		{"disjoint writes", none, none, "other", 1},
		{"one new row", none, none, "one new row", 2},
		{"guarded read and write", readParent, none, "parent", 2},
		{"two guarded reads", readParent, readParent, "other", 2},
		{"one lock", lockA, lockA, "other", 2},
		{"two locks", lockA, lockB, "other", 1},
		{"shared and exclusive", shared, exclusive, "other", 2},
		{"exclusive and shared", exclusive, shared, "other", 2},
		{"two exclusives", exclusive, exclusive, "other", 2},
		{"exclusive and unlocked", exclusive, none, "other", 1},
	} {
		// The inner update commits between the outer update's snapshot and its write.
		attemptCount := 0
		requireNoError(t, outer.Update(t.Context(), func(w driver.Writer) error {
			if _, err := w.Get(counters, driver.Key{newString("parent")}); err != nil {
				return err
			}
			if attemptCount++; attemptCount == 1 {
				requireNoError(t, incrementCounter(t.Context(), inner, testCase.innerCounterID, testCase.innerGuards))
			}
			return applyIncrement(w, testCase.name, testCase.outerGuards)
		}))
		if attemptCount != testCase.expectedAttempts {
			t.Errorf("%s: attempt count = %d, expected %d", testCase.name, attemptCount, testCase.expectedAttempts)
		}
	}
}

func TestExclusiveLockDoesNotStarve(t *testing.T) {
	url := newEmptyLocation(t)
	loadCtx, stop := context.WithCancel(t.Context())
	defer stop()
	var group errgroup.Group
	for i := range 4 {
		d := openDriver(t, mongo.Driver(url))
		group.Go(func() error {
			for loadCtx.Err() == nil {
				if err := incrementCounter(t.Context(), d, fmt.Sprint(i), driver.Guards{Gate: driver.GateShared}); err != nil {
					return err
				}
			}
			return nil
		})
	}
	d := openDriver(t, mongo.Driver(url))
	for range 3 {
		attemptCount := 0
		requireNoError(t, d.Update(t.Context(), func(w driver.Writer) error {
			if attemptCount++; attemptCount > 20 {
				t.Fatal("the exclusive update conflicted with shared locks in 20 attempts")
			}
			if _, err := w.Get(counters, driver.Key{newString("0")}); err != nil {
				return err
			}
			time.Sleep(100 * time.Millisecond) // Updates with shared locks commit during this delay unless they are blocked.
			return applyIncrement(w, "exclusive", driver.Guards{Gate: driver.GateExclusive})
		}))
	}
	stop()
	requireNoError(t, group.Wait())
}

func TestAbandonedLocksAreReleased(t *testing.T) {
	// The timeout is shorter than the 60 seconds after which the server aborts a transaction.
	newTimeoutContext := func(t *testing.T) context.Context {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		t.Cleanup(cancel)
		return ctx
	}
	t.Run("with an open transaction", func(t *testing.T) {
		t.Parallel()
		url := newEmptyLocation(t)
		stalled, other := openDriver(t, mongo.Driver(url)), openDriver(t, mongo.Driver(url))
		var stallOnce sync.Once
		requireNoError(t, stalled.Update(t.Context(), func(w driver.Writer) error {
			err := applyIncrement(w, "a", driver.Guards{})
			stallOnce.Do(func() { requireNoError(t, incrementCounter(newTimeoutContext(t), other, "a", driver.Guards{})) })
			return err
		}))
		expectCount(t, other, "a", 2) // The stalled update was aborted and then retried.
	})
	t.Run("with a pending exclusive lock", func(t *testing.T) {
		t.Parallel()
		url := newEmptyLocation(t)
		d, locks := openDriver(t, mongo.Driver(url)), connectDatabase(t, url).Collection("agentstore_locks")
		requireNoError(t, incrementCounter(t.Context(), d, "a", driver.Guards{Gate: driver.GateExclusive}))
		_, err := locks.UpdateMany(t.Context(), bson.M{}, bson.M{"$set": bson.M{"wanted": true}})
		requireNoError(t, err)
		requireNoError(t, incrementCounter(newTimeoutContext(t), d, "a", driver.Guards{Gate: driver.GateShared}))
		if pendingCount, err := locks.CountDocuments(t.Context(), bson.M{"wanted": true}); err != nil || pendingCount > 0 {
			t.Errorf("count of stripes with a pending exclusive lock = %d, %v; expected 0", pendingCount, err)
		}
	})
}
