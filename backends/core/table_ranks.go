package core

import (
	"hash/crc32"

	"github.com/agentstore/agentstore/backends/core/internal/row"
	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

var ranks = declareTable[rankCounter](declaration{id: 9, name: "ranks", keyID: 31, key: "stripe"})

// A rankCounter numbers the rows that refer to a run, which need not exist. Runs
// share a fixed set of counters, so that none is removed with a run, and the set is
// large enough that concurrent writers rarely conflict.
type rankCounter struct {
	Stripe int64
	Last   spec.Rank
}

const rankStripeCount = 1 << 14

func (r *rankCounter) BindColumns(c *row.Columns) {
	c.BindCount("stripe", &r.Stripe)
	c.BindCount("last", &r.Last)
}

func getRankStripe(runID string) driver.Value {
	return driver.Integer(int64(crc32.ChecksumIEEE([]byte(runID)) % rankStripeCount))
}

func getRankCounter(t *txn.Tx, runID string) *rankCounter {
	stripe := getRankStripe(runID)
	if counter := ranks.GetRecord(t, stripe); counter != nil {
		return counter
	}
	return &rankCounter{Stripe: stripe.Int()}
}

// allocateRank returns the rank of a new row that refers to runID, or 0 if that is empty.
func allocateRank(t *txn.Tx, runID string) spec.Rank {
	if runID == "" {
		return 0
	}
	counter := getRankCounter(t, runID)
	counter.Last++
	ranks.PutRecord(t, counter)
	return counter.Last
}

// reserveRank makes the run's later ranks greater than an imported rank.
func reserveRank(t *txn.Tx, runID string, rank spec.Rank) {
	if runID == "" {
		return
	}
	if counter := getRankCounter(t, runID); counter.Last < rank {
		counter.Last = rank
		ranks.PutRecord(t, counter)
	}
}
