package badger

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/agentstore/agentstore/backends/driver"
)

// indexBatchRows is the number of rows between two checkpoints of an index build.
const indexBatchRows = 1000

// upgradeSchema records the schema's version, and builds the indexes that are not
// complete. Tables and columns need no change to the stored data.
func (d *database) upgradeSchema(ctx context.Context, schema driver.Schema) error {
	if d.directory.storedVersion == 0 {
		schema.Progress = nil
	}
	reportStart := sync.OnceFunc(func() { schema.ReportProgress(driver.StepSchema, 0) })
	if d.directory.storedVersion > 0 && d.directory.storedVersion < schema.Version {
		reportStart()
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := d.directory.writeFormatFile(schema.Version); err != nil {
			return fmt.Errorf("badger: writing the %s file: %w", formatFile, err)
		}
	}
	for _, table := range schema.Tables {
		for _, index := range table.Indexes {
			step := "index " + table.Name + "." + index.Name
			err := d.buildIndex(ctx, index, func(rowCount int64) {
				reportStart()
				schema.ReportProgress(step, rowCount)
			})
			if err != nil {
				return fmt.Errorf("badger: building %s: %w", step, err)
			}
		}
	}
	return nil
}

// buildIndex adds the entries of the rows that are older than index. Its checkpoint
// is the first primary key that remains, or the table's upper bound when none does.
func (d *database) buildIndex(ctx context.Context, index *driver.Index, reportProgress func(rowCount int64)) error {
	if index.Since <= max(1, index.Table.Since) {
		return nil
	}
	r := d.newReader(ctx, d.version)
	defer r.txn.Discard()
	checkpointKey := []byte{checkpointPrefix, byte(index.ID)}
	checkpoint, err := readMetadata(r.txn, checkpointKey)
	remaining := getKeyInterval(driver.Range{Index: index.Table.Primary()})
	if checkpoint != nil {
		remaining.low = checkpoint
	}
	for rowCount := int64(0); err == nil && !bytes.Equal(remaining.low, remaining.high); rowCount += indexBatchRows {
		reportProgress(rowCount)
		b := writeBatch{database: d}
		if remaining.low, err = indexRows(&r, &b, index, remaining); err == nil {
			// The checkpoint is written last, and writing an entry twice is harmless.
			b.putEntry(checkpointKey, appendChecksum(checkpointKey, slices.Clone(remaining.low)))
			b.commitTxn()
			err = b.err
		}
	}
	return err
}

// indexRows adds to b the entries of the first indexBatchRows rows of remaining,
// and returns the lower bound of the other rows.
func indexRows(r *reader, b *writeBatch, index *driver.Index, remaining interval) (low []byte, err error) {
	// The margin for growth is larger than a batch of the longest keys.
	if err := b.database.checkFreeSpace(0, true); err != nil {
		return nil, err
	}
	rows := newCursor(r.txn, r.gapCache, remaining, false)
	defer rows.closeIterator()
	for range indexBatchRows {
		if !rows.advanceToLiveKey() {
			return remaining.high, rows.err
		}
		row, err := r.resolveEntry(index.Table.Primary(), rows.key, rows.value, nil)
		if err = cmp.Or(err, r.ctx.Err()); err != nil {
			return nil, err
		}
		if index.Holds(row) {
			key := appendEntryKey(nil, index, row)
			b.putEntry(key, appendChecksum(key, slices.Clone(rows.key)))
		}
	}
	return getSuccessorKey(rows.key), nil
}
