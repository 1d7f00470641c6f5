package baseline

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"slices"

	"github.com/dgraph-io/badger/v4"

	"github.com/agentstore/agentstore/spec"
)

type badgerStore struct {
	*badger.DB
	threadReader
}

// OpenBadger opens dir with Badger's defaults, synced writes and values in JSON.
func OpenBadger(dir string) (Store, error) {
	db, err := badger.Open(badger.DefaultOptions(dir).WithSyncWrites(true).WithLogger(nil))
	if err != nil {
		return nil, err
	}
	s := &badgerStore{DB: db}
	s.threadReader = s.readLatestMessages
	return s, nil
}

func encodeKey(table, id string) []byte { return []byte(table + "/" + id + "\x00") }

func encodeNumberedKey(table, id string, n int64) []byte {
	return binary.BigEndian.AppendUint64(encodeKey(table, id), uint64(n))
}

func encodeListKey(t *thread) []byte {
	return append(encodeNumberedKey("list", t.Actor, t.UpdatedAt.UnixMilli()), t.ID...)
}

func (s *badgerStore) updateWithRetry(body func(*badger.Txn) error) error {
	for {
		if err := s.Update(body); !errors.Is(err, badger.ErrConflict) {
			return err
		}
	}
}

func getJSON[T any](txn *badger.Txn, key []byte, target *T) error {
	item, err := txn.Get(key)
	if err != nil {
		return err
	}
	return item.Value(func(value []byte) error { return json.Unmarshal(value, target) })
}

func putJSON[T any](txn *badger.Txn, key []byte, value *T) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return txn.Set(key, encoded)
}

// checkKeyAbsent returns [spec.ErrExists] if key has a value.
func checkKeyAbsent(txn *badger.Txn, key []byte) error {
	_, err := txn.Get(key)
	if err == nil {
		return spec.ErrExists
	} else if errors.Is(err, badger.ErrKeyNotFound) {
		return nil
	}
	return err
}

// scanPrefix decodes at most limit entries with prefix: forward from start or, if start is nil,
// backward from the last key. Prefetching is disabled, because it slows short reads.
func scanPrefix[T any](txn *badger.Txn, prefix, start []byte, limit int, decode func(key, value []byte, target *T) error) (items []T, err error) {
	cursor := txn.NewIterator(badger.IteratorOptions{Prefix: prefix, Reverse: start == nil})
	defer cursor.Close()
	if start == nil {
		start = append(slices.Clip(prefix), 0xff)
	}
	for cursor.Seek(start); err == nil && len(items) < limit && cursor.Valid(); cursor.Next() {
		item := cursor.Item()
		items = append(items, *new(T))
		err = item.Value(func(value []byte) error { return decode(item.Key(), value, &items[len(items)-1]) })
	}
	return items, err
}

func getThread(txn *badger.Txn, id string) (t thread, err error) {
	if err = getJSON(txn, encodeKey("thread", id), &t); t.Deleted {
		err = spec.ErrNotFound
	}
	return t, err
}

func putThread(txn *badger.Txn, t *thread) error {
	return errors.Join(putJSON(txn, encodeKey("thread", t.ID), t), txn.Set(encodeListKey(t), []byte(t.ID)))
}

func (s *badgerStore) CreateThread(_ context.Context, input spec.ThreadInput) (spec.Thread, error) {
	t := newThread(input)
	return t.Thread, s.updateWithRetry(func(txn *badger.Txn) error {
		return errors.Join(checkKeyAbsent(txn, encodeKey("thread", t.ID)), putThread(txn, &t))
	})
}

func (s *badgerStore) ListThreads(_ context.Context, actor string, limit *int) (threads []spec.Thread, err error) {
	err = s.View(func(txn *badger.Txn) error {
		threads, err = scanPrefix(txn, encodeKey("list", actor), nil, resolveLimit(limit, spec.DefaultPageSize), func(_, id []byte, t *spec.Thread) error {
			return getJSON(txn, encodeKey("thread", string(id)), t)
		})
		return err
	})
	return threads, err
}

func (s *badgerStore) AppendMessage(_ context.Context, threadID string, input spec.MessageInput) (spec.Message, error) {
	message := newMessage(input)
	return message, s.updateWithRetry(func(txn *badger.Txn) error {
		t, err := getThread(txn, threadID)
		if err != nil {
			return err
		}
		oldListKey := encodeListKey(&t)
		t.applyMessage(message)
		idKey, messageKey := encodeKey("id", message.ID), encodeNumberedKey("message", threadID, t.Length)
		return errors.Join(checkKeyAbsent(txn, idKey), txn.Set(idKey, messageKey), putJSON(txn, messageKey, &message),
			txn.Delete(oldListKey), putThread(txn, &t))
	})
}

func (s *badgerStore) readLatestMessages(_ context.Context, threadID string, limit int) (t thread, messages []spec.Message, err error) {
	err = s.View(func(txn *badger.Txn) error {
		if t, err = getThread(txn, threadID); err != nil {
			return err
		}
		messages, err = scanPrefix(txn, encodeKey("message", threadID), nil, limit, func(_, value []byte, m *spec.Message) error {
			return json.Unmarshal(value, m)
		})
		return err
	})
	slices.Reverse(messages)
	return t, messages, err
}

func (s *badgerStore) RecordChunks(_ context.Context, input spec.StreamInput, chunks []spec.Chunk) (addedCount int, err error) {
	err = s.updateWithRetry(func(txn *badger.Txn) error {
		var stream streamCounters
		if err := getJSON(txn, encodeKey("stream", input.ID), &stream); err != nil && !errors.Is(err, badger.ErrKeyNotFound) {
			return err
		}
		previousCount := stream.Count
		for _, chunk := range chunks {
			chunkKey := encodeNumberedKey("chunk", input.ID, chunk.Offset)
			if chunk.Offset < stream.Next {
				if err := checkKeyAbsent(txn, chunkKey); errors.Is(err, spec.ErrExists) {
					continue
				} else if err != nil {
					return err
				}
			}
			if err := txn.Set(chunkKey, []byte(chunk.Text)); err != nil {
				return err
			}
			stream.addChunk(chunk)
		}
		addedCount = int(stream.Count - previousCount)
		return putJSON(txn, encodeKey("stream", input.ID), &stream)
	})
	return addedCount, err
}

func (s *badgerStore) ChunksSince(_ context.Context, id string, from int64, limit *int) (spec.Slice, error) {
	var stream streamCounters
	var entries []spec.Chunk
	err := s.View(func(txn *badger.Txn) (err error) {
		if err := getJSON(txn, encodeKey("stream", id), &stream); err != nil {
			return err
		}
		prefix := encodeKey("chunk", id)
		entries, err = scanPrefix(txn, prefix, encodeNumberedKey("chunk", id, from), resolveLimit(limit, unlimited), func(key, text []byte, c *spec.Chunk) error {
			*c = spec.Chunk{Offset: int64(binary.BigEndian.Uint64(key[len(prefix):])), Text: string(text)}
			return nil
		})
		return err
	})
	return stream.newSlice(from, entries), err
}
