package mongo

import (
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo/internal/sessions"
)

// Transactions conflict only if they write the same document, so each guard updates one. The IDs
// in lockCollection are the global lock's stripes, followed by the hash slots of lock names.
// Processes of different releases must use the same documents.
const (
	lockCollection = collectionPrefix + "locks"
	stripeCount    = 32
	lockSlotCount  = 4096

	// exclusivePendingField is set on the stripes while an update waits for the exclusive lock,
	// and blocks new shared locks. It only affects fairness, so any process may clear it.
	exclusivePendingField = "wanted"

	// stallTimeout is how long an update retries before it checks for abandoned transactions, and
	// how long a transaction must be idle to count as abandoned.
	stallTimeout = 3 * time.Second
)

var (
	// These updates increment a counter, because a write that changes nothing does not conflict.
	touchUpdate         = newTouchUpdate().buildRaw()
	exclusiveLockUpdate = newTouchUpdate().appendDocument("$unset", newDocument().appendBool(exclusivePendingField, true).buildRaw()).buildRaw()
	notExistsCondition  = newDocument().appendBool("$exists", false).buildRaw()

	errExclusivePending = errors.New("another process is waiting for the exclusive global lock")
)

func newTouchUpdate() document {
	return newDocument().appendDocument("$inc", newDocument().appendInt("_touched", 1).buildRaw())
}

func pickRandomStripe() int { return rand.IntN(stripeCount) }

func newLockFilter(lockID int) document { return newDocument().appendInt(idField, lockID) }

func (b *bulkWrite) addLock(filter document, update bson.Raw) {
	b.addOperation(lockCollection, &mongo.ClientUpdateOneModel{Filter: filter.buildRaw(), Update: update, Upsert: new(true)})
}

// addGlobalLock must add the first operation of b. If the stripe has exclusivePendingField, a
// shared lock matches no document, and its upsert fails with a duplicate key at index 0.
func (b *bulkWrite) addGlobalLock(mode driver.Gate, stripe int) {
	switch mode {
	case driver.GateShared:
		b.addLock(newLockFilter(stripe).appendDocument(exclusivePendingField, notExistsCondition), touchUpdate)
	case driver.GateExclusive:
		for stripe := range stripeCount {
			b.addLock(newLockFilter(stripe), exclusiveLockUpdate)
		}
	}
}

func (b *bulkWrite) addGuards(collections []*collection, guards driver.Guards) {
	for _, name := range guards.Locks {
		b.addLock(newLockFilter(stripeCount+int(crc32.ChecksumIEEE([]byte(name))%lockSlotCount)), touchUpdate)
	}
	for _, ref := range guards.Pins {
		b.addUpdate(collections[ref.Table.ID], ref.Key, touchUpdate)
	}
}

// setExclusivePending sets or clears exclusivePendingField on all stripes, outside a
// transaction. It ignores errors, which affect fairness but not correctness.
func (h *handle) setExclusivePending(ctx context.Context, pending bool) {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	pendingUpdate := bson.M{"$unset": bson.M{exclusivePendingField: true}}
	if pending {
		pendingUpdate = bson.M{"$set": bson.M{exclusivePendingField: true}}
	}
	models := make([]mongo.WriteModel, stripeCount)
	for stripe := range models {
		models[stripe] = &mongo.UpdateOneModel{Filter: newLockFilter(stripe).buildRaw(), Update: pendingUpdate, Upsert: &pending}
	}
	_, _ = h.db.Collection(lockCollection).BulkWrite(ctx, models, options.BulkWrite().SetOrdered(false))
}

// formatClientName returns the driver name that the store's own clients send in the handshake.
func formatClientName(database string) string { return "agentstore:" + database }

// abortAbandonedTransactions aborts idle transactions on this store. It selects them by
// formatClientName, so it never aborts one of an application's client. If it fails, the server
// aborts them after transactionLifetimeLimitSeconds.
func (h *handle) abortAbandonedTransactions(ctx context.Context) {
	_ = sessions.AbortTransactions(ctx, h.db.Client(), bson.M{
		"clientMetadata.driver.name":     "mongo-go-driver|" + formatClientName(h.db.Name()),
		"active":                         false,
		"transaction.timeInactiveMicros": bson.M{"$gte": stallTimeout.Microseconds()},
	})
}
