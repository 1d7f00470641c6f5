package core_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/dump"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

var newFixture = flag.String("new-fixture", "", "write this release's stores to a new ../testdata/`NAME`.zip")

// A fixture is a zip archive of the same data in each backend's format, and as a dump.
const (
	sqliteFile      = "sqlite.db"
	badgerDirectory = "badger"
	mongoFile       = "mongo.json"
	dumpFile        = "dump.jsonl"

	unfinishedJobsFixture = "../testdata/v1-unfinished-jobs.zip"
)

// sampleScripts together set every field of every exported record.
var sampleScripts = []string{"../../dump/testdata/everything.jsonl", "../testdata/more.jsonl"}

var persistentBackends = []string{"sqlite", "badger", "mongo"}

func TestStoresOfEveryReleaseOpenWhole(t *testing.T) {
	if *newFixture != "" {
		writeFixture(t, *newFixture)
	}
	testAllFixtures(t, func(*testing.T, spec.Store) {})
}

// testAllFixtures opens each fixture on each backend, and checks its contents.
func testAllFixtures(t *testing.T, checkStore func(*testing.T, spec.Store)) {
	fixtures := mustSucceed(filepath.Glob("../testdata/*.zip"))
	if len(fixtures) == 0 {
		t.Fatal("found no fixtures")
	}
	for _, fixture := range fixtures {
		for _, backend := range persistentBackends {
			t.Run(filepath.Base(fixture)+"/"+backend, func(t *testing.T) {
				t.Parallel()
				url, expectedDump := extractFixture(t, fixture, backend)
				store := openURL(t, url)
				checkStore(t, store)
				checkContents(t, store, expectedDump)
			})
		}
	}
}

func openURL(t *testing.T, url string) spec.Store {
	t.Helper()
	store, err := backends.Open(t.Context(), url, spec.MustExist())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { panicOnError(store.Close()) })
	return store
}

// checkContents also erases data, because an index may be wrong only for writes.
func checkContents(t *testing.T, store spec.Store, expectedDump []byte) {
	t.Helper()
	if diff := cmp.Diff(formatDump(dump.Read(bytes.NewReader(expectedDump))), formatDump(store.Export(t.Context()))); diff != "" {
		t.Errorf("the export differs from the fixture's dump (-expected +actual):\n%s", diff)
	}
	for _, actorRef := range []string{"nobody", "ana"} {
		mustSucceed(store.EraseActor(t.Context(), spec.Erasure{ActorRef: actorRef}))
		requireNoProblems(t, store)
	}
}

func formatDump(records iter.Seq2[spec.Record, error]) string {
	var text strings.Builder
	mustSucceed(dump.Write(&text, records))
	return text.String()
}

// extractFixture returns the URL of a copy of a fixture's store, and the fixture's dump.
func extractFixture(t *testing.T, fixture, backend string) (url string, expectedDump []byte) {
	directory := extractArchive(t, fixture)
	url, _ = loadStore(t, directory, backend)
	return url, mustSucceed(os.ReadFile(filepath.Join(directory, dumpFile)))
}

func extractArchive(t *testing.T, fixture string) (directory string) {
	archive := mustSucceed(zip.OpenReader(fixture))
	defer archive.Close()
	directory = t.TempDir()
	panicOnError(os.CopyFS(directory, archive))
	return directory
}

// loadStore is newStoreURL for the store of an extracted fixture.
func loadStore(t *testing.T, directory, backend string) (string, *mongo.Database) {
	url, db := newStoreURL(t, directory, backend)
	if db != nil {
		loadDatabase(t.Context(), db, filepath.Join(directory, mongoFile))
	}
	return url, db
}

// newStoreURL returns a location in directory or, for MongoDB, an empty database.
func newStoreURL(t *testing.T, directory, backend string) (string, *mongo.Database) {
	if backend != "mongo" {
		return backend + ":" + filepath.Join(directory, map[string]string{"sqlite": sqliteFile, "badger": badgerDirectory}[backend]), nil
	}
	location, _, err := testenv.StartMongo(t).Unused(t.Context())
	panicOnError(err)
	client := mustSucceed(mongo.Connect(options.Client().ApplyURI(location)))
	t.Cleanup(func() { panicOnError(client.Disconnect(context.Background())) })
	address, _, _ := strings.Cut(location, "?")
	return location, client.Database(path.Base(address))
}

func writeFixture(t *testing.T, name string) {
	directory := t.TempDir()
	for _, backend := range persistentBackends {
		url, db := newStoreURL(t, directory, backend)
		store := replaySamples(t, func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
			return backends.Open(ctx, url, options...)
		})
		panicOnError(os.WriteFile(filepath.Join(directory, dumpFile), []byte(formatDump(store.Export(t.Context()))), 0o600))
		if panicOnError(store.Close()); db != nil {
			saveDatabase(t.Context(), db, filepath.Join(directory, mongoFile))
		}
	}
	file := mustSucceed(os.OpenFile("../testdata/"+name+".zip", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644))
	archive := zip.NewWriter(file)
	panicOnError(errors.Join(archive.AddFS(os.DirFS(directory)), archive.Close(), file.Close()))
}

// replaySamples returns a new store that contains the records of sampleScripts.
func replaySamples(t *testing.T, open script.Opener) spec.Store {
	session := mustSucceed(script.NewSession(t.Context(), open, false))
	t.Cleanup(func() { panicOnError(session.Close()) })
	for _, path := range sampleScripts {
		panicOnError(session.Replay(t.Context(), bytes.NewReader(mustSucceed(os.ReadFile(path))), io.Discard))
	}
	return session.Store()
}

type savedDatabase struct{ Collections []savedCollection }

type savedCollection struct {
	Name               string
	Indexes, Documents []bson.Raw
}

func saveDatabase(ctx context.Context, db *mongo.Database, path string) {
	var saved savedDatabase
	for _, name := range mustSucceed(db.ListCollectionNames(ctx, bson.D{})) {
		collection := savedCollection{Name: name}
		panicOnError(mustSucceed(db.Collection(name).Indexes().List(ctx)).All(ctx, &collection.Indexes))
		panicOnError(mustSucceed(db.Collection(name).Find(ctx, bson.D{})).All(ctx, &collection.Documents))
		saved.Collections = append(saved.Collections, collection)
	}
	panicOnError(os.WriteFile(path, mustSucceed(bson.MarshalExtJSON(saved, true, false)), 0o600))
}

func loadDatabase(ctx context.Context, db *mongo.Database, path string) {
	var saved savedDatabase
	panicOnError(bson.UnmarshalExtJSON(mustSucceed(os.ReadFile(path)), true, &saved))
	for _, collection := range saved.Collections {
		panicOnError(db.RunCommand(ctx, bson.D{{Key: "createIndexes", Value: collection.Name}, {Key: "indexes", Value: collection.Indexes}}).Err())
		if len(collection.Documents) > 0 {
			mustSucceed(db.Collection(collection.Name).InsertMany(ctx, collection.Documents))
		}
	}
}
