package badger

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"github.com/agentstore/agentstore/backends/driver"
)

const (
	// Badger retains eight table builders, each as large as the largest table it has built, so
	// these two sizes determine the memory use of sustained writes. A builder's initial capacity
	// is twice tableSize, and must fit a full memtable.
	memTableSize = 4 << 20
	tableSize    = memTableSize * 5 / 8
	// Values of at least this size are stored in the value log, which compactions do not copy.
	valueThreshold = 128 << 10
	// The active value log file is never garbage-collected, so it should be small.
	valueLogFileSize = 32 << 20
)

// database is a driver for Badger in managed mode, in which the driver assigns versions. An
// update becomes visible only after all its transactions are durable.
type database struct {
	dir       string
	directory *dataDirectory
	db        *badger.DB
	log       logger
	snapshots snapshotTracker
	gapCache  gapCache
	rowCache  rowCache

	gcRequests chan chan error // see runGarbageCollector

	writeMutex        sync.Mutex // guards the following fields
	version           uint64     // the last committed version, possibly unpublished
	fatalErr          error      // set by a failed commit; the store must be reopened
	deletedBytes      int64      // bytes deleted since the last full compaction
	lastDeleteVersion uint64     // the version of the last deletion
}

func (d *database) Open(ctx context.Context, schema driver.Schema, create bool) (err error) {
	if err := ctx.Err(); err != nil {
		return err
	}
	if d.directory, err = lockDirectory(d.dir, schema, create); err != nil {
		return err
	}
	if d.db, err = badger.OpenManaged(d.buildOptions()); err != nil {
		return errors.Join(fmt.Errorf("badger: opening %q: %w", d.dir, err), d.directory.releaseLock())
	}
	d.version = d.db.MaxVersion()
	if err = d.rollBackUnfinishedUpdate(); err == nil {
		err = d.upgradeSchema(ctx, schema)
	}
	if err != nil {
		return errors.Join(err, d.db.Close(), d.directory.releaseLock())
	}
	d.publishVersion()
	d.gcRequests = make(chan chan error)
	go d.runGarbageCollector()
	return nil
}

func (d *database) buildOptions() badger.Options {
	badgerOptions := badger.DefaultOptions(d.directory.path).
		WithSyncWrites(true).
		WithDetectConflicts(false). // updates run one at a time
		WithMemTableSize(memTableSize).
		WithNumMemtables(2).
		WithBaseTableSize(tableSize).
		WithNumLevelZeroTables(8).
		WithNumLevelZeroTablesStall(20).
		WithValueThreshold(valueThreshold).
		WithValueLogFileSize(valueLogFileSize).
		WithNumCompactors(2).
		// Uncompressed blocks are read in place from the OS page cache. Also, Badger silently skips
		// a block that it cannot decompress.
		WithCompression(options.None).
		WithBlockCacheSize(0).
		WithMetricsEnabled(false).
		WithLogger(&d.log)
	badgerOptions.TableSizeMultiplier = 1
	return badgerOptions
}

func (d *database) View(ctx context.Context, read func(driver.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	snapshot := d.snapshots.acquireSnapshot()
	defer d.snapshots.releaseSnapshot(snapshot)
	r := d.newReader(ctx, snapshot.version)
	defer r.txn.Discard()
	return read(&r)
}

func (d *database) Update(ctx context.Context, write func(driver.Writer) error) error {
	d.writeMutex.Lock()
	defer d.writeMutex.Unlock()
	if d.fatalErr != nil {
		return d.fatalErr
	}
	w := writer{reader: d.newReader(ctx, d.version)}
	defer w.txn.Discard()
	if err := write(&w); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil || w.pending == nil {
		return err
	}
	return d.commitChanges(w.pending.Items(), w.sizeDelta)
}

func (d *database) newReader(ctx context.Context, version uint64) reader {
	return reader{ctx: ctx, txn: d.db.NewTransactionAt(version, false), gapCache: &d.gapCache, rowCache: &d.rowCache}
}

// Watch returns immediately, since no other handle can exist.
func (d *database) Watch(context.Context, *driver.Table, func(driver.Key)) error { return nil }

func (d *database) Close() error {
	d.gcRequests <- nil // unbuffered, so this waits for a running collection
	return errors.Join(d.db.Close(), d.directory.releaseLock())
}

// snapshotTracker counts the readers of each version.
type snapshotTracker struct {
	mu     sync.Mutex
	active []*snapshot // oldest first; the last is the published one
}

type snapshot struct {
	version     uint64
	readerCount int
}

func (s *snapshotTracker) acquireSnapshot() *snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	latest := s.active[len(s.active)-1]
	latest.readerCount++
	return latest
}

func (s *snapshotTracker) releaseSnapshot(acquired *snapshot) {
	s.mu.Lock()
	defer s.mu.Unlock()
	acquired.readerCount--
}

// publishVersion makes version visible to new readers, and returns the oldest in use.
func (s *snapshotTracker) publishVersion(version uint64) (oldest uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active = slices.DeleteFunc(s.active, func(old *snapshot) bool { return old.readerCount == 0 })
	s.active = append(s.active, &snapshot{version: version})
	return s.active[0].version
}

// logger discards Badger's messages below the error level. It forwards errors to the default
// slog logger, since background tasks have no caller to return them to.
type logger struct {
	syncErr atomic.Pointer[error]
}

func (l *logger) Errorf(format string, args ...any) {
	switch {
	case strings.Contains(format, "curlf sync"):
		// Badger only logs this, and would acknowledge the commit.
		l.syncErr.Store(new(fmt.Errorf("syncing the value log: %v", args)))
	case strings.Contains(format, "Key: "):
		// The reader reports the unreadable value itself, without the key.
	default:
		slog.Error("agentstore: badger: " + strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
}

func (*logger) Warningf(string, ...any) {}
func (*logger) Infof(string, ...any)    {}
func (*logger) Debugf(string, ...any)   {}

func (l *logger) getSyncError() error {
	if err := l.syncErr.Load(); err != nil {
		return *err
	}
	return nil
}
