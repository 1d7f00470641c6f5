package core

import (
	"context"
	"fmt"
	"iter"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (s *store) Follow(ctx context.Context, streamID string, from int64) iter.Seq2[spec.Event, error] {
	return func(yield func(spec.Event, error) bool) {
		c := s.newCallWithID("Follow", "stream", streamID)
		c.checkOffsetBound("from", from)
		if err := (&follower{call: &c, nextOffset: from}).yieldEvents(ctx, yield); err != nil {
			yield(spec.Event{}, err)
		}
	}
}

// A follower reads pages from its own offset, and holds no resource of the store
// while it yields. A notification only tells it to read again.
type follower struct {
	call       *call
	nextOffset int64
	lastStream *streamRow
}

type followPage struct {
	stream  *streamRow
	chunks  []spec.Chunk
	hasMore bool
}

func (f *follower) yieldEvents(ctx context.Context, yield func(spec.Event, error) bool) error {
	s, id := f.call.store, f.call.subject
	var sub *subscription
	if err := f.call.executeWork(ctx, func() error { sub = s.addSubscription(id); return nil }); err != nil {
		return err
	}
	defer s.followers.removeSubscription(id)
	for {
		changed := s.followers.getChangeChannel(sub) // before the read, so that no change is missed
		page, err := f.call.executeRead(ctx, f.readPage)
		if err != nil {
			return err
		}
		f.lastStream = page.stream
		for _, chunk := range page.chunks {
			if !f.skipToOffset(chunk.Offset, yield) || !yield(spec.Event{Chunk: chunk}, nil) {
				return nil
			}
			if f.nextOffset++; ctx.Err() != nil {
				return f.call.wrapError(ctx.Err())
			}
		}
		switch {
		case page.hasMore:
		case f.lastStream != nil && f.lastStream.isCompleted():
			f.skipToOffset(f.lastStream.NextOffset, yield)
			return nil
		default:
			if err := f.waitForChange(ctx, sub, changed); err != nil {
				return f.call.wrapError(err)
			}
		}
	}
}

func (f *follower) waitForChange(ctx context.Context, sub *subscription, changed <-chan struct{}) error {
	s := f.call.store
	if f.lastStream == nil {
		s.followers.countAwaitingCreation(sub, 1)
		defer s.followers.countAwaitingCreation(sub, -1)
	}
	return s.db.WaitForSignal(ctx, changed)
}

func (f *follower) readPage(t *txn.Tx) (page followPage, _ error) {
	page.stream = streams.GetRecord(t, driver.String(f.call.subject))
	if f.lastStream != nil && (page.stream == nil || page.stream.Nonce != f.lastStream.Nonce) {
		return page, fmt.Errorf("%w: the stream was removed", spec.ErrNotFound)
	}
	if page.stream != nil {
		page.chunks, page.hasMore = readChunks(t, page.stream, f.nextOffset, txn.PageRows, txn.PageBytes)
	}
	return page, nil
}

// skipToOffset yields an event for the missing offsets below offset, if there are any.
func (f *follower) skipToOffset(offset int64, yield func(spec.Event, error) bool) bool {
	if offset <= f.nextOffset {
		return true
	}
	skipped := spec.Event{Offset: f.nextOffset, Skipped: offset - f.nextOffset}
	f.nextOffset = offset
	return yield(skipped, nil)
}
