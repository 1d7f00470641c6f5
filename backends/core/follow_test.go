package core_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// keylessWatchDriver reports other handles' changes as SQLite does, without a key.
type keylessWatchDriver struct {
	driver.Driver
	changes chan struct{}
}

func (d keylessWatchDriver) Watch(ctx context.Context, _ *driver.Table, changed func(driver.Key)) error {
	for {
		changed(nil)
		select {
		case <-d.changes:
		case <-ctx.Done():
			return nil
		}
	}
}

func TestFollowerDetectsStreamCreatedAndDeletedBetweenPolls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		d := keylessWatchDriver{memory.Driver(), make(chan struct{})}
		store, other := openStore(t, &interceptingDriver{Driver: d}), openStore(t, &interceptingDriver{Driver: d.Driver, isShared: true})
		followed := startCall(func() (events int, err error) {
			for _, err = range store.Follow(ctx, "s", 0) {
				events++
			}
			return events, err
		})
		mustSucceed(store.RecordChunks(ctx, spec.StreamInput{ID: "s"}, []spec.Chunk{{Text: "x"}}))
		synctest.Wait()
		panicOnError(other.DeleteStream(ctx, "s"))
		d.changes <- struct{}{}

		if _, err := followed(); !errors.Is(err, spec.ErrNotFound) {
			t.Errorf("the follower ended with %v, expected not_found", err)
		}
	})
}

// failingWatchDriver fails its first watch, and counts the active ones.
type failingWatchDriver struct {
	driver.Driver
	failed     atomic.Bool
	watchCount atomic.Int64
}

func (d *failingWatchDriver) Watch(ctx context.Context, _ *driver.Table, _ func(driver.Key)) error {
	if !d.failed.Swap(true) {
		return errors.New("the connection was lost")
	}
	d.watchCount.Add(1)
	defer d.watchCount.Add(-1)
	<-ctx.Done()
	return nil
}

func TestDriverIsWatchedOnlyWhileFollowersExist(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &failingWatchDriver{Driver: memory.Driver()}
		store := openStore(t, &interceptingDriver{Driver: d})
		var cancels []context.CancelFunc
		for _, streamID := range []string{"a", "a", "b"} {
			ctx, cancel := context.WithCancel(t.Context())
			cancels = append(cancels, cancel)
			go store.Follow(ctx, streamID, 0)(func(spec.Event, error) bool { return true })
		}
		for i, expected := range []int64{1, 1, 1, 0} {
			time.Sleep(time.Second)
			if actual := d.watchCount.Load(); actual != expected {
				t.Errorf("%d watches after %d of 3 followers left, expected %d", actual, i, expected)
			}
			cancels[i%len(cancels)]()
		}
	})
}
