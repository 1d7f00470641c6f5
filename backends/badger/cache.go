package badger

import "sync"

const (
	maxCachedRows     = 4096
	maxCachedRowBytes = 2 << 10
)

// rowCache caches the latest value of recently updated rows. They are read most often and
// are the slowest to look up, since Badger searches every table that has a version of the
// key. No other handle exists, so entries cannot become stale.
type rowCache struct {
	mu   sync.RWMutex
	rows map[string]*cachedRow
}

type cachedRow struct {
	value   []byte
	version uint64
}

// findValue returns the value of key at version, or nil on a cache miss.
func (r *rowCache) findValue(key []byte, version uint64) []byte {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if row := r.rows[string(key)]; row != nil && row.version <= version {
		return row.value
	}
	return nil
}

// applyChanges must be called before version is published to readers.
func (r *rowCache) applyChanges(changes []*change, version uint64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range changes {
		switch row := r.rows[string(c.key)]; {
		case c.isInsert || c.row == nil || !c.isPrimaryEntry() || len(c.value) > maxCachedRowBytes:
			delete(r.rows, string(c.key))
		case row != nil:
			*row = cachedRow{c.value, version}
		default:
			if r.rows == nil || len(r.rows) == maxCachedRows {
				r.rows = map[string]*cachedRow{}
			}
			r.rows[string(c.key)] = &cachedRow{c.value, version}
		}
	}
}
