package core

import (
	"context"
	"fmt"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var errStreamNotFound = newNotFoundError("stream")

func (s *store) newStreamCall(op string, input spec.StreamInput) call {
	c := s.newCallWithID(op, "stream", input.ID)
	c.checkEnum("lifecycle", input.Lifecycle)
	c.checkOptionalID("actorRef", input.ActorRef)
	c.addPrefetchKey(streams.Table, driver.String(input.ID))
	return c
}

// getOrCreateStream reads a stream, or returns a new one for the caller to store.
func (s *store) getOrCreateStream(t *txn.Tx, input spec.StreamInput) *streamRow {
	stream := streams.GetRecord(t, driver.String(input.ID))
	if stream == nil {
		stream = &streamRow{
			Nonce: newNonce(), ID: input.ID, Lifecycle: input.Lifecycle, ActorRef: input.ActorRef,
			Status: spec.StreamOpen, CreatedAt: s.getCurrentTime(),
		}
	}
	return stream
}

func (s *store) OpenStream(ctx context.Context, input spec.StreamInput) (spec.Stream, error) {
	c := s.newStreamCall("OpenStream", input)
	return c.executeWrite(ctx, func(t *txn.Tx) (spec.Stream, error) {
		stream := s.getOrCreateStream(t, input)
		streams.PutRecord(t, stream)
		return stream.Stream, nil
	})
}

// recordBatch executes add on a stream, which must have the lifecycle of input.
func (c *call) recordBatch(ctx context.Context, input spec.StreamInput, add func(*txn.Tx, *streamRow) (int, error)) (int, error) {
	s := c.store // capturing c would move it to the heap
	return c.executeWrite(ctx, func(t *txn.Tx) (int, error) {
		stream := s.getOrCreateStream(t, input)
		if stream.Lifecycle != input.Lifecycle {
			return 0, fmt.Errorf("%w: the stream is %s, not %s", spec.ErrLifecycle, stream.Lifecycle, input.Lifecycle)
		}
		addedCount, err := add(t, stream)
		streams.PutRecord(t, stream)
		return addedCount, err
	})
}

func (s *store) GetStream(ctx context.Context, streamID string) (spec.Stream, error) {
	c := s.newCallWithID("GetStream", "stream", streamID)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Stream, error) {
		stream := streams.GetRecord(t, driver.String(streamID))
		if stream == nil {
			return spec.Stream{}, errStreamNotFound
		}
		return stream.Stream, nil
	})
}

func (s *store) ListStreams(ctx context.Context) ([]spec.Stream, error) {
	c := s.newCall("ListStreams", "")
	return c.executeRead(ctx, func(t *txn.Tx) ([]spec.Stream, error) {
		return streams.ListRecords(t, streamsByCreation.SelectRange(), func(stream *streamRow) spec.Stream { return stream.Stream }), nil
	})
}

func (s *store) PageStreams(ctx context.Context, page spec.PageRequest) (spec.Page[spec.Stream], error) {
	c := s.newCall("PageStreams", "")
	p := c.checkPageRequest(spec.ListOfStreams, page)
	return c.executeRead(ctx, func(t *txn.Tx) (spec.Page[spec.Stream], error) {
		return readPage(t, streams, streamsByCreation.SelectRange(), p, func(stream *streamRow) (spec.Stream, bool) { return stream.Stream, true }), nil
	})
}

func (s *store) CountStreams(ctx context.Context) (int, error) {
	c := s.newCall("CountStreams", "")
	return c.executeRead(ctx, func(t *txn.Tx) (n int, _ error) {
		streams.ScanRecords(t, streams.SelectRange(), func(*streamRow) bool {
			n++
			return true
		})
		return n, nil
	})
}
