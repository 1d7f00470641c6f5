package model

import (
	"crypto/sha256"
	"slices"

	"github.com/agentstore/agentstore/internal/wire"
	"github.com/agentstore/agentstore/spec"
)

// ComputeFingerprint returns a hash that is equal for two models exactly if their data is.
// Ranks contribute only their order within a run, as in the contract.
func (s *Store) ComputeFingerprint() [sha256.Size]byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	records := s.listRecords()
	for _, r := range records {
		switch {
		case r.Run != nil:
			r.Run.Rank = getOrdinalRank(r.Run.ParentRunID, s.listChildRuns, *r.Run)
		case r.Usage != nil:
			r.Usage.Rank = getOrdinalRank(r.Usage.RunID, s.listRunUsage, *r.Usage)
		case r.Genui != nil:
			r.Genui.Rank = getOrdinalRank(r.Genui.RunID, s.listRunGenuiCalls, *r.Genui)
		}
	}
	return sha256.Sum256(wire.Append(nil, records))
}

func getOrdinalRank[T comparable](runID string, listRows func(runID string) []T, row T) spec.Rank {
	if runID == "" {
		return 0
	}
	return spec.Rank(slices.Index(listRows(runID), row))
}
