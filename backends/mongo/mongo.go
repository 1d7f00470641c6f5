// Package mongo implements a store on a MongoDB 8 replica set, which any number of processes may
// share. Collection names start with "agentstore_", so the store can use the application's
// database.
package mongo

import (
	"context"

	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/spec"
)

// Open opens the store in the database of a mongodb:// or mongodb+srv:// URL, and upgrades an
// older format. It creates the store unless options include [spec.MustExist].
func Open(ctx context.Context, url string, options ...spec.Option) (spec.Store, error) {
	return core.Open(ctx, Driver(url), options...)
}

// OpenDatabase is like [Open], but uses the client of db, which stays connected when the store
// is closed. The store ignores the read preference, concerns and codecs of db and its client.
func OpenDatabase(ctx context.Context, db *mongo.Database, options ...spec.Option) (spec.Store, error) {
	return core.Open(ctx, &handle{externalDB: db}, options...)
}
