package mongo

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/spec"
)

const (
	formatCollection = collectionPrefix + "format"
	formatID         = "agentstore"
	// layoutVersion is the version of the mapping from rows to documents.
	layoutVersion = 1
	// minWireVersion is the wire version of MongoDB 8.0, which added the bulkWrite command.
	minWireVersion = 25
)

// storeFormat is the only document of formatCollection. It is written before any
// other collection is created or upgraded, so that Open can resume either task.
type storeFormat struct {
	ID      string `bson:"_id"`
	Layout  int    `bson:"layout"`
	Version int    `bson:"version"`
	// Ready is set when the creation of the store is complete.
	Ready bool `bson:"ready"`
	// UpgradingFrom is the previous version until an upgrade is complete. Ready cannot record
	// this, because an older release that is creating the store sets it unconditionally.
	UpgradingFrom int `bson:"upgrading_from,omitempty"`
}

func (f storeFormat) isCurrent(schema driver.Schema) bool {
	return f.Ready && f.Version == schema.Version && f.UpgradingFrom == 0
}

// openStore validates the server and the database, and creates or upgrades the store.
func (h *handle) openStore(ctx context.Context, schema driver.Schema, create bool) error {
	if err := h.checkServer(ctx); err != nil {
		return err
	}
	stored, err := h.readFormat(ctx, schema)
	if err != nil || stored.isCurrent(schema) {
		return err
	}
	if err := h.checkCollectionNames(ctx, schema, stored.Version); err != nil {
		return err
	}
	if !stored.Ready && !create {
		return fmt.Errorf("%w: database %q contains no store", spec.ErrNotFound, h.db.Name())
	}
	if !stored.Ready {
		schema.Progress = nil
	}
	schema.ReportProgress(driver.StepSchema, 0)
	return h.applySchema(ctx, schema)
}

func (h *handle) checkServer(ctx context.Context) error {
	var hello struct {
		SetName        string `bson:"setName"`
		Msg            string `bson:"msg"`
		MaxWireVersion int    `bson:"maxWireVersion"`
	}
	if err := h.db.RunCommand(ctx, bson.M{"hello": 1}).Decode(&hello); err != nil {
		return err
	}
	if hello.SetName == "" && hello.Msg != "isdbgrid" {
		return errors.New("the MongoDB server is standalone, and transactions require a replica set: " +
			"start mongod with --replSet and run rs.initiate(); one member is sufficient")
	}
	if hello.MaxWireVersion < minWireVersion {
		return fmt.Errorf("the MongoDB server has wire version %d; version 8.0 (wire version %d) or later is required", hello.MaxWireVersion, minWireVersion)
	}
	return nil
}

// readFormat returns the zero storeFormat if the database has none, and an error
// that wraps spec.ErrFormat if the store cannot be opened with schema.
func (h *handle) readFormat(ctx context.Context, schema driver.Schema) (stored storeFormat, err error) {
	v := view{handle: h, ctx: ctx}
	page, err := v.runFind(newDocument().appendString("find", formatCollection).appendInt("limit", 2))
	if err != nil {
		return stored, err
	}
	for doc := range page.visitDocuments {
		if bson.Unmarshal(doc, &stored) != nil || stored.ID != formatID {
			return stored, fmt.Errorf("%w: collection %s contains a document other than the store's format document", spec.ErrFormat, formatCollection)
		}
		if err := schema.CheckVersion(stored.Version); err != nil {
			return stored, err
		}
		if stored.Layout != layoutVersion {
			return stored, fmt.Errorf("%w: the store has document layout %d, expected %d", spec.ErrFormat, stored.Layout, layoutVersion)
		}
	}
	return stored, nil
}

// checkCollectionNames fails if a collection that is newer than storedVersion (0
// without a store) exists. Its documents, collation or validator could change results.
func (h *handle) checkCollectionNames(ctx context.Context, schema driver.Schema, storedVersion int) error {
	names := bson.A{}
	if storedVersion == 0 {
		names = append(names, lockCollection)
	}
	for _, c := range h.collections {
		if max(c.table.Since, 1) > storedVersion {
			names = append(names, c.name)
		}
	}
	existing, err := h.db.ListCollectionNames(ctx, bson.M{"name": bson.M{"$in": names}})
	if err != nil || len(existing) == 0 {
		return err
	}
	// Another process may have started to create or upgrade the store since the last read.
	if stored, err := h.readFormat(ctx, schema); err != nil || stored.Version != storedVersion {
		return err
	}
	return fmt.Errorf("%w: collection %s exists, but according to %s the store did not create it; rename or drop it",
		spec.ErrFormat, existing[0], formatCollection)
}

// applySchema records schema.Version, which older releases reject, and then creates
// the missing collections and indexes. Every step is idempotent, so processes may
// run it concurrently or after one that crashed.
func (h *handle) applySchema(ctx context.Context, schema driver.Schema) error {
	formats := h.db.Collection(formatCollection)
	initialFormat := storeFormat{ID: formatID, Layout: layoutVersion, Version: schema.Version}
	if _, err := formats.UpdateByID(ctx, formatID, bson.M{"$setOnInsert": initialFormat}, options.UpdateOne().SetUpsert(true)); err != nil {
		return err
	}
	olderFilter := bson.M{"_id": formatID, "version": bson.M{"$lt": schema.Version}}
	upgradeFields := bson.M{"version": schema.Version, "upgrading_from": bson.M{"$min": bson.A{"$upgrading_from", "$version"}}}
	if _, err := formats.UpdateOne(ctx, olderFilter, []bson.M{{"$set": upgradeFields}}); err != nil {
		return err
	}
	stored, err := h.readFormat(ctx, schema)
	if err != nil || stored.isCurrent(schema) {
		return err
	}

	var group errgroup.Group
	group.SetLimit(4)
	group.Go(func() error { return h.db.CreateCollection(ctx, lockCollection) })
	for _, c := range h.collections {
		for _, idx := range c.indexes {
			if c.table.Since <= stored.UpgradingFrom && idx.Since > stored.UpgradingFrom {
				schema.ReportProgress("index "+c.table.Name+"."+idx.Name, 0)
			}
		}
		group.Go(func() error { return c.createWithIndexes(ctx, h.db) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// The filter leaves the document alone if a newer release has started its own upgrade.
	completionUpdate := bson.M{"$set": bson.M{"ready": true}, "$unset": bson.M{"upgrading_from": true}}
	if _, err := formats.UpdateOne(ctx, bson.M{"_id": formatID, "version": schema.Version}, completionUpdate); err != nil {
		return err
	}
	// This read advances the handle's cluster time, so that no view predates the indexes.
	_, err = h.readFormat(ctx, schema)
	return err
}

// createWithIndexes creates the collection and its missing indexes. If another process is
// building one of them, the server waits for that build.
func (c *collection) createWithIndexes(ctx context.Context, db *mongo.Database) error {
	var models []mongo.IndexModel
	for _, idx := range c.indexes {
		if idx.name == idIndexName {
			continue
		}
		indexOptions := options.Index().SetName(idx.name)
		if idx == c.getPrimaryIndex() {
			indexOptions.SetUnique(true)
		}
		if len(idx.Requires) > 0 {
			indexOptions.SetPartialFilterExpression(c.newIndexFilter(idx, nil))
		}
		models = append(models, mongo.IndexModel{Keys: idx.ascending, Options: indexOptions})
	}
	if len(models) == 0 {
		return db.CreateCollection(ctx, c.name)
	}
	_, err := db.Collection(c.name).Indexes().CreateMany(ctx, models)
	return err
}
