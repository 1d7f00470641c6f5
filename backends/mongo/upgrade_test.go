package mongo_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.mongodb.org/mongo-driver/v2/bson"
	mongodb "go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/driver/drivertest"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/mongo/internal/mongod"
	"github.com/agentstore/agentstore/spec"
)

func TestUpgrade(t *testing.T) {
	drivertest.RunSharedUpgrade(t, func(t *testing.T) string { return newEmptyLocation(t) }, mongo.Driver)
}

// openAtVersion opens and closes the store at url, and returns the reported steps.
func openAtVersion(t *testing.T, url string, version int, create bool) (steps []string, err error) {
	d, schema := mongo.Driver(url), drivertest.SchemaAtVersion(version)
	schema.Progress = func(step string, _ int64) { steps = append(steps, step) }
	if err := d.Open(t.Context(), schema, create); err != nil {
		return steps, err
	}
	return steps, d.Close()
}

// createAtVersion creates a store in a new database, and returns its URL.
func createAtVersion(t *testing.T, version int) string {
	t.Helper()
	url := newEmptyLocation(t)
	_, err := openAtVersion(t, url, version, true)
	requireNoError(t, err)
	return url
}

// readCatalog returns the format document, and the definitions of all collections
// and indexes by name.
func readCatalog(t *testing.T, db *mongodb.Database) map[string]bson.M {
	t.Helper()
	var format bson.M
	requireNoError(t, db.Collection("agentstore_format").FindOne(t.Context(), bson.M{}).Decode(&format))
	catalog := map[string]bson.M{"format": format}
	collections, err := db.ListCollectionSpecifications(t.Context(), bson.M{})
	requireNoError(t, err)
	for _, collection := range collections {
		catalog[collection.Name] = bson.M{"options": collection.Options.String()}
		cursor, err := db.Collection(collection.Name).Indexes().List(t.Context())
		requireNoError(t, err)
		var indexes []bson.M
		requireNoError(t, cursor.All(t.Context(), &indexes))
		for _, index := range indexes {
			catalog[fmt.Sprint(collection.Name, ".", index["name"])] = index
		}
	}
	return catalog
}

// Each subtest fails every write command after the first commandCount, which leaves the same
// state as a crash at that point. In the last subtest, no command fails.
func TestInterruptedUpgradeResumes(t *testing.T) {
	expected := readCatalog(t, connectDatabase(t, createAtVersion(t, 3)))
	for commandCount, interrupted := 0, true; interrupted && !t.Failed(); commandCount++ {
		interrupted = false
		t.Run(fmt.Sprint("after ", commandCount, " commands"), func(t *testing.T) {
			url := createAtVersion(t, 1)
			db := connectDatabase(t, url)
			initial := readCatalog(t, db)
			disable := enableFailpoint(t, url, bson.M{"skip": commandCount},
				bson.M{"failCommands": bson.A{"update", "create", "createIndexes"}, "errorCode": codeUnknownError})
			_, err := openAtVersion(t, url, 3, false)
			disable()
			if interrupted = err != nil; interrupted {
				expectError(t, err, spec.KindStorage, "failCommand")
			}
			if !cmp.Equal(initial, readCatalog(t, db)) {
				_, err = openAtVersion(t, url, 1, true)
				expectError(t, err, spec.ErrFormat, "format version 3")
			}

			steps, err := openAtVersion(t, url, 3, false)
			requireNoError(t, err)
			if resumed := len(steps) > 0; resumed != interrupted {
				t.Errorf("the next Open reported steps %q, with interrupted = %t", steps, interrupted)
			}
			if diff := cmp.Diff(expected, readCatalog(t, db)); diff != "" {
				t.Errorf("catalog of the upgraded store (-expected +actual):\n%s", diff)
			}
		})
	}
}

func TestNewerReleaseCompletesInterruptedOpen(t *testing.T) {
	expected := readCatalog(t, connectDatabase(t, createAtVersion(t, 3)))
	for name, url := range map[string]string{"creation": newEmptyLocation(t), "upgrade": createAtVersion(t, 1)} {
		disable := enableFailpoint(t, url, "alwaysOn", bson.M{"failCommands": bson.A{"createIndexes"}, "errorCode": codeUnknownError})
		_, err := openAtVersion(t, url, 2, true)
		expectError(t, err, spec.KindStorage, "failpoint")
		disable()

		steps, err := openAtVersion(t, url, 3, true)
		requireNoError(t, err)
		if reported := len(steps) > 0; reported != (name == "upgrade") {
			t.Errorf("Open after an interrupted %s reported steps %q", name, steps)
		}
		if diff := cmp.Diff(expected, readCatalog(t, connectDatabase(t, url))); diff != "" {
			t.Errorf("catalog after an interrupted %s (-expected +actual):\n%s", name, diff)
		}
	}
}

func TestUpgradeReportsIndexesOfExistingTables(t *testing.T) {
	actual, err := openAtVersion(t, createAtVersion(t, 1), 2, false)
	requireNoError(t, err)
	expected := []string{driver.StepSchema, "index order.with_data", "index entries.by_offset"}
	if !slices.Equal(actual, expected) {
		t.Errorf("reported steps = %q, expected %q", actual, expected)
	}
}

func TestUpgradeRejectsForeignCollection(t *testing.T) {
	url := createAtVersion(t, 1)
	requireNoError(t, connectDatabase(t, url).CreateCollection(t.Context(), "agentstore_labels"))
	_, err := openAtVersion(t, url, 2, true)
	expectError(t, err, spec.ErrFormat, "agentstore_labels")
	_, err = openAtVersion(t, url, 1, false)
	requireNoError(t, err)
}

// The core relies on this conflict to stop the processes of an older release.
func TestGuardsConflictAcrossVersions(t *testing.T) {
	url := newEmptyLocation(t)
	older, newer := openDriver(t, mongo.Driver(url)), mongo.Driver(url)
	requireNoError(t, newer.Open(t.Context(), driver.Schema{Version: 2, Tables: schema.Tables}, false))
	defer newer.Close()
	attemptCount := 0
	requireNoError(t, older.Update(t.Context(), func(w driver.Writer) error {
		_, err := w.Get(counters, driver.Key{newString("a")})
		if attemptCount++; attemptCount == 1 {
			requireNoError(t, incrementCounter(t.Context(), newer, "b", driver.Guards{Gate: driver.GateExclusive}))
		}
		return errors.Join(err, applyIncrement(w, "a", driver.Guards{Gate: driver.GateShared}))
	}))
	if attemptCount != 2 {
		t.Errorf("the older handle made %d attempts, expected 2", attemptCount)
	}
}

func TestUpgradeRequiresOnlyReadWriteRole(t *testing.T) {
	keyFile := filepath.Join(t.TempDir(), "key")
	requireNoError(t, os.WriteFile(keyFile, []byte("testkey"), 0o600))
	process := startMongod(t, append(mongod.GetReplicaSetFlags(), "--keyFile", keyFile)...)
	requireNoError(t, mongod.InitiateReplicaSet(t.Context(), process.Addr, process.Addr))
	formatURL := func(user string) string {
		return "mongodb://" + user + ":password@" + process.Addr + "/app?directConnection=true&authSource=admin"
	}
	// The server lets a local client create the first user without authentication.
	url := mongod.FormatDirectURL(process.Addr)
	for _, role := range []struct{ name, database string }{{"root", "admin"}, {"read", "app"}, {"readWrite", "app"}} {
		requireNoError(t, connectDatabase(t, url).Client().Database("admin").RunCommand(t.Context(), bson.D{
			{Key: "createUser", Value: role.name}, {Key: "pwd", Value: "password"},
			{Key: "roles", Value: bson.A{bson.M{"role": role.name, "db": role.database}}},
		}).Err())
		url = formatURL("root")
	}

	_, err := openAtVersion(t, formatURL("readWrite"), 1, true)
	requireNoError(t, err)
	_, err = openAtVersion(t, formatURL("read"), 3, false)
	expectError(t, err, spec.KindStorage, "(Unauthorized)")
	_, err = openAtVersion(t, formatURL("readWrite"), 3, false)
	requireNoError(t, err)
	_, err = openAtVersion(t, formatURL("read"), 3, false)
	requireNoError(t, err)
}
