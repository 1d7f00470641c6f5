package sqlite

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"

	"github.com/agentstore/agentstore/spec"
)

// readSlotTimeout is the duration after which a view releases its slot in readSlots, so that
// a few exports cannot block all other reads.
const readSlotTimeout = 100 * time.Millisecond

// fileSettings apply only to connections that the application does not share.
var fileSettings = []setting{
	{"cache_size", -16 << 10}, // in KiB
	{"journal_size_limit", 16 << 20},
}

// fileSource is a connSource that owns one write connection and a pool of read connections.
type fileSource struct {
	path      string
	connector sqldriver.Connector

	writeLock semaphore
	writer    *conn

	readSlots   semaphore
	idleReaders chan *readConn
}

type readConn struct {
	*conn
	slotTimer *time.Timer // releases the read slot after readSlotTimeout
}

func newFileSource(path string) *fileSource {
	readerCount := max(4, 2*runtime.GOMAXPROCS(0))
	return &fileSource{path: path, writeLock: make(semaphore, 1), readSlots: make(semaphore, readerCount), idleReaders: make(chan *readConn, readerCount)}
}

func (f *fileSource) openSource(ctx context.Context, create bool) error {
	uri, err := prepareFileURI(f.path, create)
	if err != nil {
		return err
	}
	if f.connector, err = sqlite.NewConnector(uri); err != nil {
		return classifyError(err)
	}
	f.writer, err = f.openConn(ctx, writeSettings)
	return err
}

func (f *fileSource) openConn(ctx context.Context, settings []setting) (*conn, error) {
	raw, err := f.connector.Connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("opening %q: %w", f.path, classifyError(err))
	}
	c := newConn(raw)
	err = c.runWithContext(ctx, func(c *conn) error { return c.applySettings(slices.Concat(settings, fileSettings)...) })
	if err != nil {
		_ = c.closeConn() // err is the root cause
		return nil, fmt.Errorf("opening %q: %w", f.path, err)
	}
	return c, nil
}

// configureDatabase changes the file's persistent modes only if it has no other tables.
func (f *fileSource) configureDatabase(c *conn, contents databaseContents) error {
	switch {
	case contents.hasOtherTables && contents.version > 0:
		return nil
	case contents.hasOtherTables:
		return fmt.Errorf("%w: %q contains other tables and no store; use OpenDB to add a store to it", spec.ErrFormat, f.path)
	case contents.version == 0:
		// auto_vacuum must be set before the first page is written.
		if err := c.execPragma("auto_vacuum = INCREMENTAL"); err != nil {
			return err
		}
	}
	return c.execPragma("journal_mode = WAL")
}

func (f *fileSource) runWithWriteConn(ctx context.Context, run func(*conn) error) error {
	if err := f.writeLock.acquireSlot(ctx); err != nil {
		return err
	}
	defer f.writeLock.releaseSlot()
	return f.writer.runWithContext(ctx, run)
}

func (f *fileSource) runWithReadConn(ctx context.Context, run func(*conn) error) error {
	if err := f.readSlots.acquireSlot(ctx); err != nil {
		return err
	}
	var r *readConn
	select {
	case r = <-f.idleReaders:
		r.slotTimer.Reset(readSlotTimeout)
	default:
		c, err := f.openConn(ctx, readSettings)
		if err != nil {
			f.readSlots.releaseSlot()
			return err
		}
		r = &readConn{c, time.AfterFunc(readSlotTimeout, f.readSlots.releaseSlot)}
	}
	defer f.releaseReader(r)
	return r.runWithContext(ctx, run)
}

func (f *fileSource) releaseReader(r *readConn) {
	if r.slotTimer.Stop() {
		defer f.readSlots.releaseSlot()
	}
	select {
	case f.idleReaders <- r:
	default:
		_ = r.closeConn() // a read connection has no data to lose
	}
}

// getRevision reads the writer's data_version, which its own commits do not change.
func (f *fileSource) getRevision(ctx context.Context) (revision int64, err error) {
	err = f.runWithWriteConn(ctx, func(c *conn) error {
		revision, err = queryScalar[int64](c, "PRAGMA data_version")
		return err
	})
	return revision, err
}

func (f *fileSource) closeSource() error {
	var errs []error
	for len(f.idleReaders) > 0 {
		errs = append(errs, (<-f.idleReaders).closeConn())
	}
	return errors.Join(append(errs, f.writer.closeConn())...)
}

const minPageSize = 512

// createMutex prevents one handle from opening a file that another is still creating,
// because closing any descriptor of a file releases all the process's locks on it.
var createMutex sync.Mutex

// prepareFileURI returns the URI of the database at path. With create, a missing file is
// created with mode 0600, which SQLite also applies to the -wal and -shm files.
func prepareFileURI(path string, create bool) (uri string, err error) {
	if path == "" || path == ":memory:" || strings.ContainsRune(path, 0) {
		return "", fmt.Errorf("%w: %q is not a valid file path", spec.ErrInvalid, path)
	}
	if path, err = filepath.Abs(path); err != nil {
		return "", err
	}
	createMutex.Lock()
	defer createMutex.Unlock()
	if create {
		if err := createPrivateFile(path); err != nil {
			return "", err
		}
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%w: file %q does not exist", spec.ErrNotFound, path)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular(), info.Size() > 0 && info.Size() < minPageSize:
		// SQLite would treat a one-byte file as empty, and overwrite it.
		return "", fmt.Errorf("%w: %q is not a SQLite database", spec.ErrFormat, path)
	case create && info.Size() == 0 && info.Mode().Perm()&0o077 != 0:
		if err := os.Chmod(path, 0o600); err != nil {
			return "", err
		}
	}
	// The driver truncates a plain path at "?", and an unescaped URI also at "#".
	absolutePath := "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: absolutePath, RawQuery: "mode=rw"}).String(), nil
}

func createPrivateFile(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
