package mongo

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
)

// A scan reads each page with a separate find that starts after the previous row, so there is no
// cursor to close or to lose in a failover. Without a limit, the first page is small because
// visit may stop the scan early.
const (
	initialPageSize  = 128
	pageGrowthFactor = 16
	maxPageSize      = 16_384
)

// page is the result of one find command.
type page struct {
	batch       bson.RawArray
	clusterTime bson.Timestamp // the snapshot's time; zero in a transaction
	truncated   bool           // the reply reached its size limit, so more documents match
}

func (p page) visitDocuments(yield func(bson.Raw) bool) {
	visitElements(p.batch, func(_ []byte, v bson.RawValue, _ int) bool { return yield(v.Value) })
}

func runFind(ctx context.Context, db *mongo.Database, command bson.Raw) (p page, err error) {
	reply, err := db.RunCommand(ctx, command).Raw()
	if err != nil {
		return p, err
	}
	cursor, _ := reply.Lookup("cursor").DocumentOK()
	var ok bool
	if p.batch, ok = cursor.Lookup("firstBatch").ArrayOK(); !ok {
		return p, errors.New("the server's reply to a find command has no cursor.firstBatch array")
	}
	p.clusterTime.T, p.clusterTime.I, _ = cursor.Lookup("atClusterTime").TimestampOK()
	if id, _ := cursor.Lookup("id").Int64OK(); id != 0 {
		p.truncated = true
		killCommand := bson.D{{Key: "killCursors", Value: command.Lookup("find")}, {Key: "cursors", Value: bson.A{id}}}
		err = db.RunCommand(ctx, killCommand).Err()
	}
	return p, err
}

// reader implements [driver.Reader] with the runFind method of a view or a transaction.
type reader struct {
	collections []*collection
	runFind     func(command document) (page, error)
}

func (r reader) Get(table *driver.Table, keys ...driver.Key) ([]driver.Row, error) {
	c := r.collections[table.ID]
	rowsByKey := make(map[string]driver.Row, len(keys))
	getRow := func(key driver.Key) driver.Row { return rowsByKey[string(c.newKeyFilter(key))] }
	for pendingKeys := range slices.Chunk(keys, keysPerFilter) {
		for len(pendingKeys) > 0 {
			page, err := r.runFind(c.newFindKeysCommand(pendingKeys))
			if err != nil {
				return nil, err
			}
			for doc := range page.visitDocuments {
				row := make(driver.Row, len(table.Columns))
				if err := c.decodeRow(doc, row); err != nil {
					return nil, err
				}
				rowsByKey[string(c.newKeyFilter(table.Primary().KeyOf(row)))] = row
			}
			if !page.truncated {
				break
			}
			pendingKeys = slices.DeleteFunc(slices.Clone(pendingKeys), func(key driver.Key) bool { return getRow(key) != nil })
		}
	}
	rows := make([]driver.Row, len(keys))
	for i, key := range keys {
		rows[i] = getRow(key)
	}
	return rows, nil
}

func (r reader) Scan(keyRange driver.Range, visit func(driver.Row) bool) error {
	c := r.collections[keyRange.Index.Table.ID]
	row := make(driver.Row, len(c.fields))
	for pageSize := initialPageSize; ; pageSize = min(pageSize*pageGrowthFactor, maxPageSize) {
		if keyRange.Limit > 0 {
			pageSize = min(keyRange.Limit, maxPageSize)
		}
		command, ok := c.newFindRangeCommand(keyRange, pageSize)
		if !ok {
			return nil
		}
		page, err := r.runFind(command)
		if err != nil {
			return err
		}
		rowCount := 0
		for doc := range page.visitDocuments {
			if err := c.decodeRow(doc, row); err != nil && !keyRange.SkipsCorrupt || err == nil && !visit(row) {
				return err
			}
			rowCount++
		}
		if rowCount < pageSize && !page.truncated || rowCount == keyRange.Limit || len(keyRange.Prefix) == len(keyRange.Index.Columns) {
			return nil
		}
		if keyRange, err = c.getRemainingRange(keyRange, row, rowCount); err != nil {
			return err
		}
	}
}

// getRemainingRange returns the part of keyRange after lastRow, with its limit reduced by
// rowCount.
func (c *collection) getRemainingRange(keyRange driver.Range, lastRow driver.Row, rowCount int) (driver.Range, error) {
	key := keyRange.Index.KeyOf(lastRow)
	if i := slices.IndexFunc(key, driver.Value.IsNull); i >= 0 {
		return keyRange, c.newMissingFieldError(keyRange.Index.Columns[i])
	}
	if keyRange.Reverse {
		keyRange.Below = key[len(keyRange.Prefix):]
	} else {
		keyRange.Above = key[len(keyRange.Prefix):]
	}
	keyRange.Limit = max(keyRange.Limit-rowCount, 0)
	return keyRange, nil
}

func (h *handle) View(ctx context.Context, read func(driver.Reader) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	v := view{handle: h, ctx: detachSession(ctx)}
	return read(reader{h.collections, v.runFind})
}

// view reads majority-committed data at one cluster time. It has no state on the server, so it
// needs no cleanup and remains valid after a failover.
type view struct {
	handle      *handle
	ctx         context.Context
	clusterTime bson.Timestamp // zero until the first find returns
}

func (v *view) runFind(command document) (p page, err error) {
	readConcern := newDocument().appendString("level", "snapshot")
	if !v.clusterTime.IsZero() {
		readConcern = readConcern.appendTimestamp("atClusterTime", v.clusterTime)
	} else if minClusterTime := v.handle.getClusterTime(); !minClusterTime.IsZero() {
		readConcern = readConcern.appendTimestamp("afterClusterTime", minClusterTime)
	}
	encodedCommand := command.appendDocument("readConcern", readConcern.buildRaw()).buildRaw()
	err = runWithRetry(v.ctx, func(ctx context.Context) (err error) {
		p, err = runFind(ctx, v.handle.db, encodedCommand)
		return err
	})
	if err == nil && v.clusterTime.IsZero() {
		v.clusterTime = p.clusterTime
		v.handle.advanceClusterTime(p.clusterTime)
	}
	return p, err
}
