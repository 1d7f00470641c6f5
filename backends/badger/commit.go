package badger

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/dgraph-io/badger/v4"

	"github.com/agentstore/agentstore/spec"
)

// commitChanges writes an update's changes, and then publishes them to readers.
//
// An update that exceeds maxTxnBytes is split into several Badger transactions. The first
// stores the previous version under unfinishedKey, and the last deletes that key. After a
// crash between them, [database.rollBackUnfinishedUpdate] restores that version.
func (d *database) commitChanges(changes []*change, delta sizeDelta) error {
	if len(changes) == 0 {
		return nil
	}
	size, entryBytes := 0, 0
	for _, change := range changes {
		change.encodeValue()
		size += len(change.key) + len(change.value)
		entryBytes += estimateEntryBytes(change.key, change.value)
	}
	if err := d.checkFreeSpace(int64(size), delta.isGrowth()); err != nil {
		return err
	}

	b := writeBatch{database: d}
	isSplit := entryBytes > maxTxnBytes
	if isSplit {
		b.putEntry(unfinishedKey, appendChecksum(unfinishedKey, binary.BigEndian.AppendUint64(nil, d.version)))
	}
	for _, change := range changes {
		b.putEntry(change.key, change.value)
	}
	if isSplit {
		b.putEntry(unfinishedKey, nil)
	}
	if b.commitTxn(); b.err != nil {
		return fmt.Errorf("%w: %w", spec.ErrOutcomeUnknown, d.disableUpdates(b.err))
	}
	if delta.deletedBytes > 0 {
		d.deletedBytes, d.lastDeleteVersion = d.deletedBytes+delta.deletedBytes, d.version
	}
	d.gapCache.recordInserts(changes, d.version)
	d.rowCache.applyChanges(changes, d.version)
	d.publishVersion()
	return nil
}

// disableUpdates makes all later updates fail, because memory and disk may now differ.
func (d *database) disableUpdates(cause error) error {
	d.fatalErr = fmt.Errorf("badger: the store must be reopened after a failed write: %w", cause)
	return d.fatalErr
}

// publishVersion makes d.version visible to new readers, and returns the oldest version in
// use. Compactions may discard older ones.
func (d *database) publishVersion() (oldest uint64) {
	oldest = d.snapshots.publishVersion(d.version)
	d.db.SetDiscardTs(oldest)
	return oldest
}

// rollBackUnfinishedUpdate rewrites the previous value of each key that a partly written
// update changed. It is idempotent, so the next Open repeats it after a crash.
func (d *database) rollBackUnfinishedUpdate() error {
	latest := d.db.NewTransactionAt(d.version, false)
	defer latest.Discard()
	payload, err := readMetadata(latest, unfinishedKey)
	if payload == nil || err != nil {
		return err
	}
	if len(payload) != 8 {
		return fmt.Errorf("%w: the value of key %q has %d bytes, expected 8", spec.ErrCorrupt, unfinishedKey, len(payload))
	}
	beforeUpdate := d.db.NewTransactionAt(binary.BigEndian.Uint64(payload), false)
	defer beforeUpdate.Discard()

	changedKeys := latest.NewIterator(badger.IteratorOptions{AllVersions: true, SinceTs: beforeUpdate.ReadTs(), Prefix: []byte{entryPrefix}})
	defer changedKeys.Close()
	b := writeBatch{database: d}
	for changedKeys.Rewind(); changedKeys.Valid() && b.err == nil; changedKeys.Next() {
		key := changedKeys.Item().KeyCopy(nil)
		var value []byte
		value, b.err = readValue(beforeUpdate, key)
		b.putEntry(key, value)
	}
	b.putEntry(unfinishedKey, nil)
	if b.commitTxn(); b.err != nil {
		return fmt.Errorf("badger: rolling back an unfinished update: %w", b.err)
	}
	return nil
}

// readMetadata returns the verified payload of one of the driver's own keys, or
// nil if key does not exist.
func readMetadata(txn *badger.Txn, key []byte) ([]byte, error) {
	value, err := readValue(txn, key)
	if value == nil || err != nil {
		return nil, err
	}
	if payload, ok := verifyChecksum(key, value); ok {
		return payload, nil
	}
	return nil, fmt.Errorf("%w: the value of key %q has an invalid checksum", spec.ErrCorrupt, key)
}

// readValue returns a nil value only if key does not exist.
func readValue(txn *badger.Txn, key []byte) ([]byte, error) {
	item, err := txn.Get(key)
	if errors.Is(err, badger.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return item.ValueCopy([]byte{})
}

// maxTxnBytes keeps a transaction within Badger's limits, which are 15% of a
// memtable, and one entry for every 96 bytes of that.
const maxTxnBytes = memTableSize / 8

func estimateEntryBytes(key, value []byte) int {
	const entryOverhead = 96
	if len(value) >= valueThreshold {
		return entryOverhead + len(key) // only a pointer to the value counts
	}
	return entryOverhead + len(key) + len(value)
}

// writeBatch writes keys in order, in as many transactions as they need, each with a
// version of its own. It stops at the first failure.
type writeBatch struct {
	database *database
	txn      *badger.Txn
	txnBytes int
	err      error
}

// putEntry deletes the key if value is nil.
func (b *writeBatch) putEntry(key, value []byte) {
	entryBytes := estimateEntryBytes(key, value)
	if b.txnBytes+entryBytes > maxTxnBytes {
		b.commitTxn()
	}
	if b.err != nil {
		return
	}
	if b.txn == nil {
		b.txn = b.database.db.NewTransactionAt(b.database.version, true)
	}
	b.txnBytes += entryBytes
	if value == nil {
		b.err = b.txn.Delete(key)
	} else {
		b.err = b.txn.Set(key, value)
	}
}

func (b *writeBatch) commitTxn() {
	if b.txn != nil && b.err == nil {
		b.database.version++
		b.err = errors.Join(b.txn.CommitAt(b.database.version, nil), b.database.log.getSyncError(), b.database.directory.syncNewFiles())
	}
	b.txn, b.txnBytes = nil, 0
}
