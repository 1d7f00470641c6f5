package sqlite

import (
	"context"
	"fmt"
	"time"
)

const (
	// vacuumBatchPages is the number of free pages that one write transaction releases.
	vacuumBatchPages = 1024
	// maxTruncateAttempts is enough to wait for short reads, but not for long ones.
	maxTruncateAttempts = 25

	walCheckInterval = time.Second
	maxWALPages      = 8192
)

// Reclaim shrinks the file, then truncates the WAL, which still contains the data that
// secure_delete has overwritten. Updates can run between its steps.
func (d *database) Reclaim(ctx context.Context) error {
	for hasMore := true; hasMore; {
		err := d.source.runWithWriteConn(ctx, func(c *conn) (err error) {
			hasMore, err = vacuumBatch(c)
			return err
		})
		if err != nil {
			return err
		}
		if hasMore {
			sleepWithJitter() // lets other processes acquire the write lock
		}
	}
	return truncateWAL(func(run func(*conn) error) error { return d.source.runWithWriteConn(ctx, run) })
}

// vacuumBatch releases up to vacuumBatchPages free pages, and reports whether more remain.
func vacuumBatch(c *conn) (hasMore bool, err error) {
	const incremental = 2
	if mode, err := queryScalar[int64](c, "PRAGMA auto_vacuum"); err != nil || mode != incremental {
		return false, err
	}
	freePageCount, err := queryScalar[int64](c, "PRAGMA freelist_count")
	if err != nil || freePageCount == 0 {
		return false, err
	}
	return freePageCount > vacuumBatchPages, c.runWriteTx(func() error {
		return c.queryRows(statementKey{sql: fmt.Sprintf("PRAGMA incremental_vacuum(%d)", vacuumBatchPages)}, func(*statement) bool { return true })
	})
}

// truncateWAL truncates the WAL, unless other connections block every attempt.
func truncateWAL(runWithConn func(run func(*conn) error) error) error {
	for range maxTruncateAttempts {
		var isBlocked int64
		err := runWithConn(func(c *conn) (err error) {
			isBlocked, err = queryScalar[int64](c, "PRAGMA wal_checkpoint(TRUNCATE)")
			return err
		})
		if err != nil || isBlocked == 0 {
			return err
		}
		sleepWithJitter()
	}
	return nil
}

// limitWALSize briefly blocks the writer to truncate a WAL of more than maxWALPages. SQLite
// resets the WAL only when it has no readers, and a busy store always has some.
func limitWALSize(c *conn) error {
	var pageCount int64
	err := c.queryRows(statementKey{sql: "PRAGMA wal_checkpoint(NOOP)"}, func(stmt *statement) bool {
		pageCount, _ = stmt.values[1].(int64)
		return false
	})
	if err != nil || pageCount <= maxWALPages {
		return err
	}
	// This fails on a full disk, where a deletion must still be attempted.
	_ = truncateWAL(func(run func(*conn) error) error { return run(c) })
	return nil
}
