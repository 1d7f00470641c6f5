package mongotest_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/backends/mongo/internal/mongourl"
	"github.com/agentstore/agentstore/backends/mongo/mongotest"
	"github.com/agentstore/agentstore/internal/testenv"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// insertDocument inserts a document with a fixed _id into the database at location.
func insertDocument(t *testing.T, location string) *mongo.Collection {
	t.Helper()
	url, err := mongourl.Parse(location)
	requireNoError(t, err)
	client, err := mongo.Connect(options.Client().ApplyURI(location))
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, client.Disconnect(context.Background())) })
	collection := client.Database(url.Database).Collection("agentstore_items")
	_, err = collection.InsertOne(t.Context(), bson.M{"_id": 1})
	requireNoError(t, err)
	return collection
}

func TestScratchDatabases(t *testing.T) {
	ctx := t.Context()
	firstServer := testenv.StartMongo(t)
	t.Log("server source:", firstServer)

	// secondServer connects with the URL of a database that it must not modify.
	foreignURL, _, err := firstServer.Unused(ctx)
	requireNoError(t, err)
	foreignCollection := insertDocument(t, foreignURL)
	secondServer, err := mongotest.Connect(ctx, foreignURL)
	requireNoError(t, err)

	firstURL, remove, err := secondServer.Scratch(ctx)
	requireNoError(t, err)
	collection := insertDocument(t, firstURL)
	abandonedSession, err := collection.Database().Client().StartSession()
	requireNoError(t, err)
	defer abandonedSession.EndSession(ctx)
	requireNoError(t, abandonedSession.StartTransaction())
	_, err = collection.DeleteOne(mongo.NewSessionContext(ctx, abandonedSession), bson.M{})
	requireNoError(t, err)
	requireNoError(t, errors.Join(remove(), remove()))
	if abandonedSession.CommitTransaction(ctx) == nil {
		t.Error("CommitTransaction succeeded after remove, expected the transaction to be aborted")
	}

	var laterURLs []string
	for _, allocate := range []func(context.Context) (string, func() error, error){secondServer.Unused, secondServer.Scratch, secondServer.Scratch} {
		location, _, err := allocate(ctx)
		requireNoError(t, err)
		insertDocument(t, location) // This fails with a duplicate key unless the database is empty.
		laterURLs = append(laterURLs, location)
	}
	if laterURLs[0] == firstURL || laterURLs[1] != firstURL || laterURLs[2] == firstURL {
		t.Errorf("URLs = %q, expected only the second to reuse %q", laterURLs, firstURL)
	}

	requireNoError(t, secondServer.Close())
	names, err := foreignCollection.Database().Client().ListDatabaseNames(ctx, bson.M{})
	requireNoError(t, err)
	for _, location := range laterURLs {
		if slices.ContainsFunc(names, func(name string) bool { return strings.Contains(location, "/"+name+"?") }) {
			t.Errorf("Close did not drop the database of %s", location)
		}
	}
	requireNoError(t, foreignCollection.FindOne(ctx, bson.M{}).Err())
}
