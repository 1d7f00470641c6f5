package sqlite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/agentstore/agentstore/spec"
)

// getResultCode returns err's extended result code, whose low byte is the primary code.
func getResultCode(err error) int {
	if cause, ok := errors.AsType[*sqlite.Error](err); ok {
		return cause.Code()
	}
	return sqlite3.SQLITE_OK
}

// isBusy matches SQLite's message, because the application's driver may use any error type.
func isBusy(err error) bool {
	return err != nil && strings.Contains(err.Error(), "database is locked")
}

func classifyError(err error) error {
	if err == nil {
		return nil
	}
	switch getResultCode(err) & 0xff {
	case sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("%w: sqlite: %w", spec.ErrFormat, err)
	case sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf("%w: sqlite: %w", spec.ErrCorrupt, err)
	}
	return fmt.Errorf("sqlite: %w", err)
}

// classifyCommitError adds spec.ErrOutcomeUnknown to errors that may occur after the commit
// record is written, since crash recovery would then apply the transaction.
func classifyCommitError(err error) error {
	switch {
	case err == nil, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case getResultCode(err) == sqlite3.SQLITE_FULL, getResultCode(err) == sqlite3.SQLITE_IOERR_WRITE:
		return err
	}
	return fmt.Errorf("%w: %w", spec.ErrOutcomeUnknown, err)
}

func newCorruptionError(format string, args ...any) error {
	return fmt.Errorf("%w: %s", spec.ErrCorrupt, fmt.Sprintf(format, args...))
}
