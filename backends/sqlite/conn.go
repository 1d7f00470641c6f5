package sqlite

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"time"
)

// maxCachedStatements bounds a connection's statement cache, since each set of updated
// columns needs its own statement.
const maxCachedStatements = 512

// conn is one driver-level connection. It bypasses database/sql, whose locks, goroutines and
// conversions would cost more than a short query.
//
// Statements never run under the caller's context, because an interrupted write rolls back
// its transaction and the next statement would then autocommit. Instead ctx is checked
// between statements, and the first error fails the transaction.
type conn struct {
	raw        sqldriver.Conn
	statements map[statementKey]*statement
	args       []sqldriver.NamedValue // of the next statement

	ctx   context.Context // of the current call
	txErr error           // the first error in the current transaction
}

// statement is a prepared statement.
type statement struct {
	contextStmt
	columnIndexes []int             // the row index of each selected column
	values        []sqldriver.Value // a reused buffer for the selected values
}

type contextStmt interface {
	sqldriver.Stmt
	sqldriver.StmtExecContext
	sqldriver.StmtQueryContext
}

func newConn(raw sqldriver.Conn) *conn {
	return &conn{raw: raw, statements: map[statementKey]*statement{}}
}

// runWithContext calls run with c.ctx set to ctx.
func (c *conn) runWithContext(ctx context.Context, run func(*conn) error) error {
	c.ctx = ctx
	defer func() { c.ctx = nil }()
	return run(c)
}

func (c *conn) runReadTx(read func() error) error {
	if err := c.execSQL("BEGIN"); err != nil {
		return err
	}
	defer c.rollbackTx()
	return read()
}

func (c *conn) runWriteTx(write func() error) error {
	if err := c.execSQL("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	defer func() {
		if !committed {
			c.rollbackTx()
		}
	}()
	if err := write(); err != nil {
		return err
	}
	if c.txErr != nil {
		return c.txErr
	}
	err := c.execSQL("COMMIT")
	committed = err == nil
	return classifyCommitError(err)
}

func (c *conn) rollbackTx() {
	c.txErr = nil
	// This fails only if SQLite has rolled back already, as it does on a full disk.
	_ = c.runWithoutCancel(func() error { return c.execSQL("ROLLBACK") })
}

// runWithoutCancel calls cleanup even if c.ctx is done.
func (c *conn) runWithoutCancel(cleanup func() error) error {
	defer func(ctx context.Context) { c.ctx = ctx }(c.ctx)
	c.ctx = context.Background()
	return cleanup()
}

func (c *conn) execSQL(sql string) error { return c.execStatement(statementKey{sql: sql}) }

// execStatement executes a statement with c.args.
func (c *conn) execStatement(s statementKey) error {
	return c.retryWhileBusy(s, func(stmt *statement) error {
		_, err := stmt.ExecContext(context.Background(), c.args)
		return err
	})
}

// queryRows executes a statement with c.args, and calls visit for each row until it returns false.
func (c *conn) queryRows(s statementKey, visit func(*statement) bool) (err error) {
	var stmt *statement
	var rows sqldriver.Rows
	err = c.retryWhileBusy(s, func(prepared *statement) (err error) {
		stmt = prepared
		rows, err = stmt.QueryContext(context.Background(), c.args)
		return err
	})
	if err != nil {
		return err
	}
	if stmt.values == nil {
		stmt.values = make([]sqldriver.Value, len(rows.Columns()))
	}
	defer func() {
		clear(stmt.values)
		if closeErr := rows.Close(); err == nil {
			err = classifyError(closeErr)
		}
	}()
	for {
		if err := rows.Next(stmt.values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return classifyError(err)
		}
		if !visit(stmt) {
			return nil
		}
		if err := c.ctx.Err(); err != nil {
			return err
		}
	}
}

// queryScalar returns the first value that sql selects.
func queryScalar[T int64 | string](c *conn, sql string) (value T, err error) {
	var hasValue bool
	err = c.queryRows(statementKey{sql: sql}, func(stmt *statement) bool {
		value, hasValue = stmt.values[0].(T)
		return false
	})
	if err == nil && !hasValue {
		err = newCorruptionError("query %q returned no value of type %T", sql, value)
	}
	return value, err
}

// retryWhileBusy starts a statement, and retries while another connection has the lock.
// SQLite's busy_timeout would ignore the context.
func (c *conn) retryWhileBusy(s statementKey, start func(*statement) error) error {
	defer func() {
		clear(c.args)
		c.args = c.args[:0]
	}()
	for {
		if err := c.ctx.Err(); err != nil {
			return err
		}
		stmt, err := c.prepareStatement(s)
		if err == nil {
			err = start(stmt)
		}
		if !isBusy(err) {
			return classifyError(err)
		}
		sleepWithJitter()
	}
}

// sleepWithJitter does not back off, so that an old waiter is as likely to acquire the lock
// as a new one. The jitter desynchronizes waiters.
func sleepWithJitter() { time.Sleep(100*time.Microsecond + rand.N(2*time.Millisecond)) }

func (c *conn) prepareStatement(s statementKey) (*statement, error) {
	if stmt := c.statements[s]; stmt != nil {
		return stmt, nil
	}
	if len(c.statements) == maxCachedStatements {
		c.clearStatementCache()
	}
	sql, columns := s.renderSQL()
	raw, err := c.raw.Prepare(sql)
	if err != nil {
		return nil, err
	}
	compiled, ok := raw.(contextStmt)
	if !ok {
		return nil, errors.Join(fmt.Errorf("sqlite: statement type %T does not implement ExecContext and QueryContext", raw), raw.Close())
	}
	stmt := &statement{contextStmt: compiled, columnIndexes: columns}
	c.statements[s] = stmt
	return stmt, nil
}

// clearStatementCache closes the cached statements.
func (c *conn) clearStatementCache() {
	for s := range c.statements {
		c.evictStatement(s)
	}
}

func (c *conn) evictStatement(s statementKey) {
	if stmt := c.statements[s]; stmt != nil {
		_ = stmt.Close() // only repeats the statement's last error
		delete(c.statements, s)
	}
}

func (c *conn) closeConn() error {
	c.clearStatementCache()
	return classifyError(c.raw.Close())
}
