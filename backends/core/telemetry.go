package core

import (
	"context"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

func (s *store) RecordGenuiCalls(ctx context.Context, calls []spec.GenuiCall) error {
	c := s.newCall("RecordGenuiCalls", "")
	c.checkBatch(&calls, c.checkGenuiCall)
	return c.executeChange(ctx, func(t *txn.Tx) error {
		keys := mapSlice(calls, func(g spec.GenuiCall) driver.Key {
			return driver.Key{driver.String(g.RunID), driver.String(g.ToolCallID)}
		})
		t.PrefetchRows(genuiCalls.Table, keys)
		t.PrefetchRows(ranks.Table, mapSlice(calls, func(g spec.GenuiCall) driver.Key { return driver.Key{getRankStripe(g.RunID)} }))
		now := s.getCurrentTime()
		for _, g := range calls {
			row := spec.GenuiRecord{GenuiCall: g, CreatedAt: now, Rank: allocateRank(t, g.RunID)}
			genuiCalls.PutRecord(t, &genuiRow{GenuiRecord: row})
		}
		return nil
	})
}
