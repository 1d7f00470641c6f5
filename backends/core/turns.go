package core

import (
	"cmp"
	"context"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (s *store) RecordTurns(ctx context.Context, input spec.StreamInput, batch []spec.Turn) (int, error) {
	input.Lifecycle = cmp.Or(input.Lifecycle, spec.LongLived)
	c := s.newStreamCall("RecordTurns", input)
	if c.checkBatch(&batch, c.checkTurn); c.getError() == nil {
		batch = sortAndDeduplicate(batch, func(turn spec.Turn) int64 { return turn.Sequence })
	}
	return c.recordBatch(ctx, input, func(t *txn.Tx, stream *streamRow) (addedCount int, _ error) {
		var oldKeys []driver.Key
		for _, turn := range batch {
			if turn.Sequence >= stream.TurnFloor && turn.Sequence < stream.NextSequence {
				oldKeys = append(oldKeys, driver.Key{driver.String(stream.ID), driver.Integer(turn.Sequence)})
			}
		}
		t.PrefetchRows(turns.Table, oldKeys)
		for _, turn := range batch {
			if turn.Sequence < stream.TurnFloor || turn.Sequence < stream.NextSequence && turns.HasRecord(t, driver.String(stream.ID), driver.Integer(turn.Sequence)) {
				continue
			}
			turns.InsertRecord(t, &turnRow{Stream: stream.ID, Turn: turn})
			stream.NextSequence = max(stream.NextSequence, turn.Sequence+1)
			addedCount++
		}
		return addedCount, nil
	})
}

func (s *store) ReadTurns(ctx context.Context, streamID string) ([]spec.Turn, error) {
	c := s.newCallWithID("ReadTurns", "stream", streamID)
	return c.executeRead(ctx, func(t *txn.Tx) (list []spec.Turn, _ error) {
		if stream := streams.GetRecord(t, driver.String(streamID)); stream != nil {
			list = turns.ListRecords(t, stream.selectTurns(), func(turn *turnRow) spec.Turn { return turn.Turn })
		}
		return list, nil
	})
}
