package mongo

import (
	"context"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
)

// reopenDelay prevents a busy loop if a change stream fails immediately after it opens.
const reopenDelay = 100 * time.Millisecond

// Watch reads a change stream. If the client cannot resume the stream, Watch opens a new one and
// reports that any row may have changed, so it needs no oplog history.
func (h *handle) Watch(ctx context.Context, table *driver.Table, onChange func(driver.Key)) error {
	ctx = detachSession(ctx)
	for {
		err := h.readChangeStream(ctx, h.collections[table.ID], onChange)
		if ctx.Err() == nil && err != nil && !isTransient(err) && !mongo.IsTimeout(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reopenDelay):
		}
	}
}

// readChangeStream calls onChange for each event until the stream ends. It returns an error only
// if the stream cannot be opened.
func (h *handle) readChangeStream(ctx context.Context, c *collection, onChange func(driver.Key)) error {
	stream, err := h.db.Collection(c.name).Watch(ctx, []bson.M{{"$project": bson.M{"documentKey": true}}})
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := addGracePeriod(ctx)
		defer cancel()
		_ = stream.Close(ctx) // If this fails, the cursor times out on the server.
	}()
	onChange(nil)
	for stream.Next(ctx) {
		onChange(c.decodeChangedKey(stream.Current))
	}
	return nil
}

// decodeChangedKey returns the primary key of event's row, or nil if the key is not stored as
// _id.
func (c *collection) decodeChangedKey(event bson.Raw) driver.Key {
	if idx := c.getPrimaryIndex(); idx.name == idIndexName {
		id := event.Lookup("documentKey", idField)
		if v, ok := decodeValue(c.table.Columns[idx.Columns[0]].Type, id, string(id.Value)); ok {
			return driver.Key{v}
		}
	}
	return nil
}
