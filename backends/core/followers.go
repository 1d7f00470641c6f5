package core

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
)

// watchRetryDelay is the delay before a failed watch is restarted.
const watchRetryDelay = 100 * time.Millisecond

// followers notifies followers of changes to their streams. This handle's commits
// notify them directly. Other handles' commits arrive through Driver.Watch, which
// runs only while a follower exists.
type followers struct {
	mu        sync.Mutex
	byStream  map[string]*subscription
	stopWatch context.CancelFunc
}

type subscription struct {
	followerCount         int
	awaitingCreationCount int           // followers that wait for the stream to be created
	changed               chan struct{} // closed by the next change; nil if no follower waits

	// The stream's row at the last poll. Only pollStreams uses these fields.
	wasPolled bool
	polledRow driver.Row
}

func (s *store) addSubscription(streamID string) *subscription {
	f := &s.followers
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.byStream) == 0 {
		f.byStream = make(map[string]*subscription)
		var ctx context.Context
		ctx, f.stopWatch = context.WithCancel(s.db.ShutdownContext)
		subscriptions, pollRequests := f.byStream, make(chan struct{}, 1)
		s.db.StartTask(func(context.Context) { s.watchStreams(ctx, pollRequests) })
		s.db.StartTask(func(context.Context) { s.pollStreams(ctx, subscriptions, pollRequests) })
	}
	sub := f.byStream[streamID]
	if sub == nil {
		sub = &subscription{}
		f.byStream[streamID] = sub
	}
	sub.followerCount++
	return sub
}

func (f *followers) removeSubscription(streamID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sub := f.byStream[streamID]
	if sub.followerCount--; sub.followerCount == 0 {
		delete(f.byStream, streamID)
	}
	if len(f.byStream) == 0 {
		f.stopWatch()
	}
}

func (f *followers) getChangeChannel(sub *subscription) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if sub.changed == nil {
		sub.changed = make(chan struct{})
	}
	return sub.changed
}

func (f *followers) countAwaitingCreation(sub *subscription, delta int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sub.awaitingCreationCount += delta
}

// mayHaveReadStream reports whether any follower may have read the stream, which can
// be created and deleted between two polls.
func (f *followers) mayHaveReadStream(sub *subscription) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return sub.awaitingCreationCount < sub.followerCount
}

func (f *followers) handleRootWrite(table *driver.Table, key driver.Key) {
	if table == streams.Table {
		f.wakeFollowers(key[0].Str())
	}
}

func (f *followers) wakeFollowers(streamID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if sub := f.byStream[streamID]; sub != nil && sub.changed != nil {
		close(sub.changed)
		sub.changed = nil
	}
}

func (s *store) watchStreams(ctx context.Context, pollRequests chan<- struct{}) {
	changed := func(key driver.Key) {
		if key != nil {
			s.followers.wakeFollowers(key[0].Str())
			return
		}
		select {
		case pollRequests <- struct{}{}:
		default:
		}
	}
	for s.db.Driver.Watch(ctx, streams.Table, changed) != nil && txn.WaitForDelay(ctx, watchRetryDelay) {
		changed(nil)
	}
}

// pollStreams handles a notification without a key by reading all followed streams
// in one request, and then sleeps long enough to use a small fraction of a core.
func (s *store) pollStreams(ctx context.Context, subscriptions map[string]*subscription, pollRequests <-chan struct{}) {
	const sleepFactor, maxSleep = 30, time.Second
	for s.db.WaitForSignal(ctx, pollRequests) == nil {
		start := time.Now()
		s.followers.mu.Lock()
		current := maps.Clone(subscriptions)
		s.followers.mu.Unlock()

		for ids := range slices.Chunk(slices.Collect(maps.Keys(current)), txn.PageRows) {
			var rows []driver.Row
			err := s.db.Driver.View(ctx, func(r driver.Reader) (err error) {
				rows, err = r.Get(streams.Table, mapSlice(ids, func(id string) driver.Key { return driver.Key{driver.String(id)} })...)
				return err
			})
			for i, id := range ids {
				// After an error, the follower's own read reports the cause.
				sub := current[id]
				if err != nil || !sub.wasPolled || !slices.Equal(sub.polledRow, rows[i]) || rows[i] == nil && s.followers.mayHaveReadStream(sub) {
					s.followers.wakeFollowers(id)
				}
				if sub.wasPolled = err == nil; sub.wasPolled {
					sub.polledRow = rows[i]
				}
			}
		}
		txn.WaitForDelay(ctx, min(sleepFactor*time.Since(start), maxSleep))
	}
}
