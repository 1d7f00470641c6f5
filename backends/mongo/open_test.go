package mongo_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	mongodb "go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"
	"go.mongodb.org/mongo-driver/v2/mongo/readconcern"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"
	"golang.org/x/sync/errgroup"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/mongo/internal/mongod"
	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

func expectError(t *testing.T, err error, kind spec.Kind, substring string) {
	t.Helper()
	if spec.KindOf(err) != kind || !strings.Contains(err.Error(), substring) {
		t.Errorf("error has kind %s (%v), expected kind %s and a message containing %q", spec.KindOf(err), err, kind, substring)
	}
}

// startMongod starts a mongod that is stopped when the test ends.
func startMongod(t *testing.T, flags ...string) *mongod.Process {
	t.Helper()
	process, err := mongod.StartProcess(t.Context(), flags...)
	if errors.Is(err, exec.ErrNotFound) {
		testenv.Skip(t, "Failover and standalone servers were not tested: put mongod 8 on PATH.")
	}
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, process.Close()) })
	return process
}

func TestConcurrentFirstOpens(t *testing.T) {
	const handleCount, incrementsPerHandle = 8, 10
	url := newEmptyLocation(t)
	var group errgroup.Group
	for range handleCount {
		group.Go(func() error {
			d := mongo.Driver(url)
			err := d.Open(t.Context(), schema, true)
			if err != nil {
				return err
			}
			for range incrementsPerHandle {
				err = errors.Join(err, incrementCounter(t.Context(), d, "shared", driver.Guards{}))
			}
			return errors.Join(err, d.Close())
		})
	}
	requireNoError(t, group.Wait())
	expectCount(t, openDriver(t, mongo.Driver(url)), "shared", handleCount*incrementsPerHandle)
}

func TestOpenWithoutCreateCreatesNoCollections(t *testing.T) {
	url := newEmptyLocation(t)
	expectError(t, mongo.Driver(url).Open(t.Context(), schema, false), spec.ErrNotFound, "contains no store")
	if names, err := connectDatabase(t, url).ListCollectionNames(t.Context(), bson.M{}); err != nil || len(names) > 0 {
		t.Errorf("ListCollectionNames = %v, %v; expected no collections", names, err)
	}
}

func TestOpenResumesInterruptedCreation(t *testing.T) {
	url := newEmptyLocation(t)
	disableFailpoint := enableFailpoint(t, url, "alwaysOn", bson.M{"failCommands": bson.A{"createIndexes"}, "errorCode": codeUnknownError})
	expectError(t, mongo.Driver(url).Open(t.Context(), schema, true), spec.KindStorage, "failpoint")
	disableFailpoint()
	expectError(t, mongo.Driver(url).Open(t.Context(), schema, false), spec.ErrNotFound, "contains no store")
	scanRows(t, openDriver(t, mongo.Driver(url)), driver.Range{Index: notesByShelf})
}

func TestOpenRejectsForeignData(t *testing.T) {
	t.Run("unknown layout version", func(t *testing.T) {
		url := newEmptyLocation(t)
		openDriver(t, mongo.Driver(url))
		_, err := connectDatabase(t, url).Collection("agentstore_format").UpdateOne(t.Context(), bson.M{}, bson.M{"$set": bson.M{"layout": 2}})
		requireNoError(t, err)
		expectError(t, mongo.Driver(url).Open(t.Context(), schema, true), spec.ErrFormat, "layout 2, expected 1")
	})
	t.Run("collection with a collation", func(t *testing.T) {
		url := newEmptyLocation(t)
		caseInsensitive := options.CreateCollection().SetCollation(&options.Collation{Locale: "en", Strength: 1})
		requireNoError(t, connectDatabase(t, url).CreateCollection(t.Context(), "agentstore_notes", caseInsensitive))
		expectError(t, mongo.Driver(url).Open(t.Context(), schema, true), spec.ErrFormat, "agentstore_notes")
	})
	t.Run("foreign format document", func(t *testing.T) {
		url := newEmptyLocation(t)
		_, err := connectDatabase(t, url).Collection("agentstore_format").InsertOne(t.Context(), bson.M{"paper": "A4"})
		requireNoError(t, err)
		expectError(t, mongo.Driver(url).Open(t.Context(), schema, true), spec.ErrFormat, "agentstore_format")
	})
}

func TestStandaloneAndUnreachableServers(t *testing.T) {
	process := startMongod(t)
	address := process.Addr + "/app?serverSelectionTimeoutMS="
	expectError(t, mongo.Driver(" MongoDB://"+address+"30000\r\n").Open(t.Context(), schema, true), spec.KindStorage, "--replSet")

	checkOpenError := func(url, substring string) {
		err := mongo.Driver(url).Open(t.Context(), schema, true)
		expectError(t, err, spec.KindStorage, substring)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("error %q contains the password", err)
		}
	}
	checkOpenError("mongodb://ana:hunter2@"+address+"30000", "Authentication failed")
	process.Kill()
	checkOpenError("mongodb://ana:hunter2@"+address+"100", process.Addr)
}

// A transaction's errors are labeled as transient, including this one.
func TestServerSelectionTimeoutIsNotRetried(t *testing.T) {
	process := startMongod(t, mongod.GetReplicaSetFlags()...)
	requireNoError(t, mongod.InitiateReplicaSet(t.Context(), process.Addr, process.Addr))
	d := openDriver(t, mongo.Driver("mongodb://"+process.Addr+"/app?serverSelectionTimeoutMS=2000"))
	process.Kill()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	expectError(t, incrementCounter(ctx, d, "a", driver.Guards{}), spec.KindStorage, process.Addr)
}

func TestOpenRejectsInvalidURLs(t *testing.T) {
	for url, substring := range map[string]string{
		"":                                                             "must start with mongodb://",
		"ana:hunter2@127.0.0.1/app":                                    "must start with mongodb://",
		"mongodb://ana:hunter2@127.0.0.1":                              "must name a database",
		"mongodb://ana:hunter2@127.0.0.1/":                             "must name a database",
		"mongodb://127.0.0.1/a.b":                                      "must name a database",
		"mongodb://ana:hunter2":                                        "port",
		"mongodb://ana:%hunter2@127.0.0.1/a":                           "percent-encoding",
		"mongodb://ana:hunter2/@127.0.0.1/a":                           "percent-encode",
		"mongodb://ana:x@hunter2@127.0.0.1/":                           "percent-encode",
		"mongodb://ana:hunter2@127.0.0.1/a?maxPoolSize=many":           "invalid option",
		"mongodb://127.0.0.1/a?tlsCertificateKeyFilePassword=%hunter2": "invalid",
	} {
		err := mongo.Driver(url).Open(t.Context(), schema, true)
		expectError(t, err, spec.ErrInvalid, substring)
		if strings.Contains(err.Error(), "hu") {
			t.Errorf("error %q contains the password", err)
		}
	}
}

func TestApplicationSettingsDoNotApply(t *testing.T) {
	url := newEmptyLocation(t)
	db := connectDatabase(t, url, options.Client().
		SetReadPreference(readpref.Secondary()).SetReadConcern(readconcern.Available()).
		SetWriteConcern(writeconcern.Unacknowledged()).SetRetryWrites(false).SetRetryReads(false).
		SetBSONOptions(&options.BSONOptions{UseJSONStructTags: true, OmitEmpty: true, IntMinSize: true}))
	d := mongo.NewDatabaseDriver(db)

	// The store must also ignore the application's transaction in ctx.
	session, err := db.Client().StartSession()
	requireNoError(t, err)
	defer session.EndSession(context.Background())
	requireNoError(t, session.StartTransaction(options.Transaction().SetWriteConcern(writeconcern.Majority())))
	ctx := mongodb.NewSessionContext(t.Context(), session)

	requireNoError(t, d.Open(ctx, schema, true))
	for i := range int64(20) {
		requireNoError(t, incrementCounter(ctx, d, "a", driver.Guards{Gate: driver.GateShared}))
		if actual, err := readCount(ctx, d, "a"); err != nil || actual != i+1 {
			t.Fatalf("readCount = %d, %v; expected %d", actual, err, i+1)
		}
	}
	requireNoError(t, session.AbortTransaction(ctx))
	expectCount(t, d, "a", 20)
	requireNoError(t, d.Close())
	requireNoError(t, db.Client().Ping(t.Context(), readpref.Primary()))
}
