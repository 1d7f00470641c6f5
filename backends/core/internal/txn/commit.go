package txn

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

// commitGracePeriod is how long a caller whose context has ended still waits for
// the commit that contains its write, so that it usually gets a definite outcome.
const commitGracePeriod = 200 * time.Millisecond

// A group stops collecting requests after maxIdleYields yields without a new one,
// about 40 µs on an idle core. On a busy core, maxCollectTime applies first.
const (
	maxIdleYields  = 256
	maxCollectTime = 300 * time.Microsecond
)

// commitQueue implements group commit. An update that finds the queue idle commits
// on its own goroutine. Updates that arrive meanwhile are queued, and a goroutine
// commits them in groups until the queue is empty.
type commitQueue struct {
	mu          sync.Mutex
	isBusy      bool
	waiting     []*request
	group       []*request // being committed
	cancelGroup context.CancelFunc
	batch       batch // owned by the goroutine that set isBusy
}

type request struct {
	prefetchKeys []driver.Ref
	body         func(*Tx) error
	state        atomic.Int32
	err          error
	done         chan struct{}
}

const (
	stateQueued int32 = iota
	stateStarted
	stateCanceled
)

// RunUpdate runs body in a durable transaction. Body may run more than once, on
// another goroutine, and after RunUpdate has returned. PrefetchKeys are rows that
// it will read, which a group fetches in one request.
func (db *DB) RunUpdate(ctx context.Context, prefetchKeys []driver.Ref, body func(*Tx) error) error {
	q, r := &db.queue, &request{prefetchKeys: prefetchKeys, body: body}
	q.mu.Lock()
	if !q.isBusy {
		q.isBusy = true
		q.mu.Unlock()
		defer db.releaseQueue()
		db.commitGroup(ctx, []*request{r})
		return r.err
	}
	r.done = make(chan struct{})
	q.waiting = append(q.waiting, r)
	q.mu.Unlock()

	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return q.cancelRequest(r, ctx.Err())
	}
}

// cancelRequest removes a request whose context has ended with cause.
func (q *commitQueue) cancelRequest(r *request, cause error) error {
	if !r.state.CompareAndSwap(stateQueued, stateCanceled) {
		select {
		case <-r.done:
			return r.err
		case <-time.After(commitGracePeriod):
			r.state.Store(stateCanceled)
			cause = fmt.Errorf("%w: %w", spec.ErrOutcomeUnknown, cause)
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiting = slices.DeleteFunc(q.waiting, (*request).isCanceled)
	if q.group != nil && !slices.ContainsFunc(q.group, func(r *request) bool { return !r.isCanceled() }) {
		q.cancelGroup()
	}
	return cause
}

func (r *request) isCanceled() bool { return r.state.Load() == stateCanceled }

// releaseQueue ends a single commit, and starts a goroutine for any queued requests.
func (db *DB) releaseQueue() {
	q := &db.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isBusy = len(q.waiting) > 0; q.isBusy {
		db.StartSubtask(db.drainQueue)
	}
}

func (db *DB) drainQueue() {
	q := &db.queue
	for finishedCount := 0; ; {
		ctx, group := q.takeGroup(finishedCount)
		if group == nil {
			return
		}
		finishedCount = db.commitGroup(ctx, group)

		q.mu.Lock()
		q.cancelGroup()
		q.group = nil
		q.waiting = slices.Insert(q.waiting, 0, group[finishedCount:]...)
		q.mu.Unlock()
		for _, r := range group[:finishedCount] {
			close(r.done)
		}
	}
}

// collectRequests yields while the callers of the last group submit new requests,
// because a request that misses a group waits for a whole commit. A timer would
// sleep for longer than a commit takes.
func (q *commitQueue) collectRequests(finishedCount int) {
	expectedCount, startTime := len(q.waiting)+finishedCount, time.Now()
	for idleYields := 0; expectedCount > 1 && len(q.waiting) < expectedCount &&
		idleYields < maxIdleYields && time.Since(startTime) < maxCollectTime; idleYields++ {
		previousCount := len(q.waiting)
		q.mu.Unlock()
		runtime.Gosched()
		q.mu.Lock()
		if len(q.waiting) > previousCount {
			idleYields = 0
		}
	}
}

// takeGroup returns all waiting requests, or marks the queue idle if there are none.
func (q *commitQueue) takeGroup(finishedCount int) (context.Context, []*request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.collectRequests(finishedCount)
	q.waiting = slices.DeleteFunc(q.waiting, (*request).isCanceled)
	if q.isBusy = len(q.waiting) > 0; !q.isBusy {
		return nil, nil
	}
	var ctx context.Context
	ctx, q.cancelGroup = context.WithCancel(context.Background())
	q.group, q.waiting = q.waiting, make([]*request, 0, len(q.waiting))
	return ctx, q.group
}

// commitGroup commits the leading requests that fit in one batch, sets their
// errors, and returns their number.
func (db *DB) commitGroup(ctx context.Context, group []*request) int {
	b, finishedCount := &db.queue.batch, len(group)
	defer b.resetState(db, nil)
	err := db.Driver.Update(ctx, func(w driver.Writer) error {
		b.resetState(db, w)
		if len(group) > 1 {
			b.prefetchGroup(group[:min(len(group), PageRows)])
		}
		for i, r := range group {
			if b.err != nil {
				return b.err
			}
			if b.isFull() {
				finishedCount = i
				return b.finishWrites()
			}
			if r.state.CompareAndSwap(stateQueued, stateStarted); !r.isCanceled() {
				r.err = b.runBody(r.body)
			}
		}
		finishedCount = len(group)
		return b.finishWrites()
	})
	if err != nil {
		// A request's own error is replaced too: it may depend on an uncommitted write.
		for _, r := range group[:finishedCount] {
			r.err = err
		}
	}
	for _, e := range b.rootEntries {
		if e.isWritten {
			db.OnRootWrite(e.table, e.key)
		}
	}
	return finishedCount
}

// prefetchGroup saves a remote engine one round trip for each request. It ignores
// corruption, which the request that reads the row will report.
func (b *batch) prefetchGroup(group []*request) {
	refs := make([]driver.Ref, 0, len(group))
	for _, r := range group {
		refs = append(refs, r.prefetchKeys...)
	}
	b.newTx().PrefetchRefs(refs)
}
