package baseline

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	_ "modernc.org/sqlite" // registers the driver

	"github.com/agentstore/agentstore/spec"
)

const (
	sqliteSettings = "?_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)" +
		"&_pragma=fullfsync(1)&_pragma=cache_size(-65536)"

	sqliteSchema = `
		CREATE TABLE IF NOT EXISTS threads (
			id TEXT PRIMARY KEY, actor TEXT, updated INTEGER, body BLOB, preview TEXT DEFAULT '',
			length INTEGER DEFAULT 0, has_assistant INTEGER DEFAULT 0, deleted INTEGER DEFAULT 0);
		CREATE INDEX IF NOT EXISTS threads_by_actor ON threads (actor, updated, id) WHERE NOT deleted;
		CREATE TABLE IF NOT EXISTS messages (id TEXT PRIMARY KEY, thread TEXT, position INTEGER, body BLOB);
		CREATE UNIQUE INDEX IF NOT EXISTS messages_by_thread ON messages (thread, position);
		CREATE TABLE IF NOT EXISTS streams (id TEXT PRIMARY KEY, first INTEGER, next INTEGER, count INTEGER, bytes INTEGER);
		CREATE TABLE IF NOT EXISTS chunks (stream TEXT, position INTEGER, text TEXT, PRIMARY KEY (stream, position)) WITHOUT ROWID;`

	selectThreads = `SELECT body, updated, preview, has_assistant FROM threads WHERE NOT deleted AND `
)

type sqliteStore struct {
	threadReader
	writer, readers *sql.DB

	insertThread, updateThread, insertMessage, insertChunk, upsertStream               *sql.Stmt
	selectThread, selectActorThreads, selectLatestMessages, selectStream, selectChunks *sql.Stmt
}

// OpenSQLite opens a file through database/sql: one write connection, a pool
// of read connections, and rows in JSON.
func OpenSQLite(ctx context.Context, path string) (_ Store, err error) {
	var s sqliteStore
	s.threadReader = s.readLatestMessages
	dsn := "file:" + (&url.URL{Path: filepath.ToSlash(path)}).EscapedPath() + sqliteSettings
	if s.writer, err = sql.Open("sqlite", dsn+"&_txlock=immediate"); err != nil {
		return nil, err
	}
	s.writer.SetMaxOpenConns(1)
	if s.readers, err = sql.Open("sqlite", dsn); err != nil {
		return nil, errors.Join(err, s.writer.Close())
	}
	_, err = s.writer.ExecContext(ctx, sqliteSchema)
	prepareStatement := func(db *sql.DB, query string) (stmt *sql.Stmt) {
		if err == nil {
			stmt, err = db.PrepareContext(ctx, query)
		}
		return stmt
	}
	s.insertThread = prepareStatement(s.writer, `INSERT INTO threads (id, actor, updated, body) VALUES (?, ?, ?, ?)`)
	s.updateThread = prepareStatement(s.writer, `UPDATE threads
		SET updated = max(updated, ?), preview = ?, has_assistant = has_assistant OR ?, length = length + 1
		WHERE id = ? AND NOT deleted RETURNING length`)
	s.insertMessage = prepareStatement(s.writer, `INSERT INTO messages VALUES (?, ?, ?, ?)`)
	s.insertChunk = prepareStatement(s.writer, `INSERT OR IGNORE INTO chunks VALUES (?, ?, ?)`)
	s.upsertStream = prepareStatement(s.writer, `INSERT INTO streams VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
		SET first = min(first, excluded.first), next = max(next, excluded.next),
			count = count + excluded.count, bytes = bytes + excluded.bytes`)
	// A bare parameter in LIMIT makes SQLite compile the statement again on each call.
	s.selectThread = prepareStatement(s.readers, selectThreads+`id = ?`)
	s.selectActorThreads = prepareStatement(s.readers, selectThreads+`actor = ? ORDER BY updated DESC, id DESC LIMIT +?`)
	s.selectLatestMessages = prepareStatement(s.readers, `SELECT body FROM messages WHERE thread = ? ORDER BY position DESC LIMIT +?`)
	s.selectStream = prepareStatement(s.readers, `SELECT first, next FROM streams WHERE id = ?`)
	s.selectChunks = prepareStatement(s.readers, `SELECT position, text FROM chunks WHERE stream = ? AND position >= ? ORDER BY position LIMIT +?`)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return &s, nil
}

func (s *sqliteStore) Close() error { return errors.Join(s.readers.Close(), s.writer.Close()) }

func runTransaction(ctx context.Context, db *sql.DB, body func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := body(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func queryRows[T any](stmt *sql.Stmt, scan func(*sql.Rows, *T) error, args ...any) (items []T, err error) {
	rows, err := stmt.Query(args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		items = append(items, *new(T))
		if err := scan(rows, &items[len(items)-1]); err != nil {
			return nil, err
		}
	}
	return items, rows.Err()
}

func scanThread(rows *sql.Rows, t *thread) error {
	var body sql.RawBytes
	var updated int64
	if err := rows.Scan(&body, &updated, &t.LastMessagePreview, &t.HasAssistant); err != nil {
		return err
	}
	err := json.Unmarshal(body, &t.Thread)
	t.UpdatedAt = time.UnixMilli(updated).UTC()
	return err
}

func scanMessage(rows *sql.Rows, message *spec.Message) error {
	var body sql.RawBytes
	if err := rows.Scan(&body); err != nil {
		return err
	}
	return json.Unmarshal(body, message)
}

func (s *sqliteStore) CreateThread(ctx context.Context, input spec.ThreadInput) (spec.Thread, error) {
	t := newThread(input)
	body, err := json.Marshal(t.Thread)
	if err == nil {
		_, err = s.insertThread.ExecContext(ctx, t.ID, t.Actor, t.UpdatedAt.UnixMilli(), body)
	}
	return t.Thread, err
}

func (s *sqliteStore) ListThreads(_ context.Context, actor string, limit *int) ([]spec.Thread, error) {
	var t thread
	return queryRows(s.selectActorThreads, func(rows *sql.Rows, listedThread *spec.Thread) error {
		t = thread{}
		err := scanThread(rows, &t)
		*listedThread = t.Thread
		return err
	}, actor, resolveLimit(limit, spec.DefaultPageSize))
}

func (s *sqliteStore) AppendMessage(ctx context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	message := newMessage(input)
	body, err := json.Marshal(message)
	if err != nil {
		return spec.Message{}, err
	}
	return message, runTransaction(ctx, s.writer, func(tx *sql.Tx) error {
		var position int64
		err := tx.Stmt(s.updateThread).
			QueryRow(message.CreatedAt.UnixMilli(), getPreview(message), message.Role == spec.RoleAssistant, threadID).Scan(&position)
		if err == nil {
			_, err = tx.Stmt(s.insertMessage).Exec(message.ID, threadID, position, body)
		}
		return err
	})
}

func (s *sqliteStore) readLatestMessages(ctx context.Context, threadID string, limit int) (t thread, messages []spec.Message, err error) {
	err = runTransaction(ctx, s.readers, func(tx *sql.Tx) error {
		found, err := queryRows(tx.Stmt(s.selectThread), scanThread, threadID)
		if err != nil {
			return err
		} else if len(found) == 0 {
			return spec.ErrNotFound
		}
		t = found[0]
		messages, err = queryRows(tx.Stmt(s.selectLatestMessages), scanMessage, threadID, limit)
		return err
	})
	slices.Reverse(messages)
	return t, messages, err
}

func (s *sqliteStore) RecordChunks(ctx context.Context, stream spec.StreamInput, chunks []spec.Chunk) (int, error) {
	var added streamCounters
	err := runTransaction(ctx, s.writer, func(tx *sql.Tx) (err error) {
		insert := tx.Stmt(s.insertChunk)
		for _, chunk := range chunks {
			result, err := insert.Exec(stream.ID, chunk.Offset, chunk.Text)
			if err != nil {
				return err
			}
			if n, _ := result.RowsAffected(); n > 0 { // This driver never returns an error here.
				added.addChunk(chunk)
			}
		}
		if added.Count > 0 {
			_, err = tx.Stmt(s.upsertStream).Exec(stream.ID, added.First, added.Next, added.Count, added.Bytes)
		}
		return err
	})
	return int(added.Count), err
}

func (s *sqliteStore) ChunksSince(ctx context.Context, id string, from int64, limit *int) (spec.Slice, error) {
	var stream streamCounters
	var entries []spec.Chunk
	err := runTransaction(ctx, s.readers, func(tx *sql.Tx) error {
		err := tx.Stmt(s.selectStream).QueryRow(id).Scan(&stream.First, &stream.Next)
		if err != nil {
			return err
		}
		entries, err = queryRows(tx.Stmt(s.selectChunks), func(rows *sql.Rows, c *spec.Chunk) error {
			return rows.Scan(&c.Offset, &c.Text)
		}, id, from, resolveLimit(limit, unlimited))
		return err
	})
	return stream.newSlice(from, entries), err
}
