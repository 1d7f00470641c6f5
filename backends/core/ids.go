package core

import (
	"fmt"
	"sync"
	"uuid"

	"github.com/agentstore/agentstore/backends/core/internal/txn"
	"github.com/agentstore/agentstore/spec"
)

// An idGenerator generates the ids of one call. It caches them, so that a retried
// transaction takes no more from the store's source.
type idGenerator struct {
	source func() string // nil for UUIDv7

	mu             sync.Mutex // a canceled call reads primaryID while its transaction may still run
	primaryID      string
	discardedCount int
	copyIDs        []string
}

func (s *store) newIDGenerator() *idGenerator { return &idGenerator{source: s.config.NewID} }

// checkOrGenerateID validates the caller's id, and returns a generator whose primary
// id is that one or, if it is empty, a generated one.
func (c *call) checkOrGenerateID(id string) *idGenerator {
	c.checkOptionalID("id", id)
	ids := c.store.newIDGenerator()
	if ids.primaryID = id; id == "" {
		c.generatedIDs = ids
	}
	return ids
}

// getPrimaryID returns the id of the record that the call creates.
func (ids *idGenerator) getPrimaryID() string {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if ids.primaryID == "" {
		ids.primaryID = ids.generateID()
	}
	return ids.primaryID
}

// getCopyID returns the id of a fork's n-th message.
func (ids *idGenerator) getCopyID(n int) string {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if n < ids.discardedCount {
		ids.discardedCount, ids.copyIDs = n, nil
	}
	for n-ids.discardedCount >= len(ids.copyIDs) {
		ids.copyIDs = append(ids.copyIDs, ids.generateID())
	}
	return ids.copyIDs[n-ids.discardedCount]
}

// discardCopyIDs frees the ids of the first n copies, which have been committed.
func (ids *idGenerator) discardCopyIDs(n int) {
	ids.mu.Lock()
	defer ids.mu.Unlock()
	if n > ids.discardedCount {
		ids.discardedCount, ids.copyIDs = n, ids.copyIDs[n-ids.discardedCount:]
	}
}

func (ids *idGenerator) generateID() string {
	if ids.source != nil {
		return ids.source()
	}
	return uuid.NewV7().String()
}

// isUnique reports whether generated ids can be used without a lookup.
func (ids *idGenerator) isUnique() bool { return ids.source == nil }

// checkGeneratedID returns id, and fails the transaction if it is malformed.
func checkGeneratedID(t *txn.Tx, id string) string {
	if !spec.ValidID(id) {
		t.SetError(fmt.Errorf("%w: the function passed to WithIDs returned a malformed id", spec.ErrInvalid))
	}
	return id
}
