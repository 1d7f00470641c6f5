package mongotest

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/agentstore/agentstore/backends/mongo/internal/sessions"
)

const (
	cleanupTimeout = 5 * time.Minute
	// maxRecycledDocuments is the document count above which recreating a database is faster than
	// deleting its documents.
	maxRecycledDocuments = 20_000
	// formatCollection identifies a database as a store, so recycleDatabase preserves it.
	formatCollection = "agentstore_format"
)

// Scratch returns the URL of a database without data, which may contain an empty store: creating
// collections is slow, so remove deletes the documents and a later call reuses the database.
// Close all stores on it before calling remove.
//
// The URL's appName is the database name, so that a failpoint can select its clients.
func (s *Server) Scratch(ctx context.Context) (location string, remove func() error, err error) {
	return s.allocateDatabase(ctx, s.reuseOrCreateName, s.recycleDatabase)
}

// Unused is like [Server.Scratch], but the database does not exist yet and remove drops it. Use
// it to test the creation of a store, or to change collections or indexes.
func (s *Server) Unused(ctx context.Context) (location string, remove func() error, err error) {
	return s.allocateDatabase(ctx, s.newName, s.dropDatabase)
}

func (s *Server) allocateDatabase(ctx context.Context, acquireName func() string, release func(context.Context, string) error) (string, func() error, error) {
	if err := ctx.Err(); err != nil {
		return "", nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name := acquireName()
	return s.formatDatabaseURL(name), sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
		defer cancel()
		return release(ctx, name)
	}), nil
}

func (s *Server) newName() string {
	name := "agentstore_scratch_" + strings.ToLower(rand.Text())
	s.databaseNames[name] = true
	return name
}

func (s *Server) reuseOrCreateName() string {
	if len(s.reusableNames) == 0 {
		return s.newName()
	}
	name := s.reusableNames[0]
	s.reusableNames = s.reusableNames[1:]
	return name
}

// formatDatabaseURL returns the server's URL with name as its database and appName.
func (s *Server) formatDatabaseURL(name string) string {
	parameters := slices.DeleteFunc(strings.Split(s.url.Query, "&"), func(parameter string) bool {
		key, _, _ := strings.Cut(strings.ToLower(parameter), "=")
		return key == "" || key == "appname" || key == "authsource"
	})
	parameters = append(parameters, "appName="+name)
	if auth := s.url.Options.Auth; auth != nil { // authSource would otherwise default to the scratch database.
		parameters = append(parameters, "authSource="+url.QueryEscape(auth.AuthSource))
	}
	return s.url.Base + "/" + name + "?" + strings.Join(parameters, "&")
}

// abortTransactions releases the locks that killed clients left in the database name.
func (s *Server) abortTransactions(ctx context.Context, name string) error {
	return sessions.AbortTransactions(ctx, s.client, bson.M{"appName": name})
}

func (s *Server) recycleDatabase(ctx context.Context, name string) error {
	db := s.client.Database(name)
	var stats struct{ Objects int64 }
	if err := db.RunCommand(ctx, bson.M{"dbStats": 1}).Decode(&stats); err != nil {
		return err
	}
	if stats.Objects > maxRecycledDocuments {
		return s.dropDatabase(ctx, name)
	}
	if err := s.abortTransactions(ctx, name); err != nil {
		return err
	}
	collections, err := db.ListCollectionNames(ctx, bson.M{})
	if err != nil {
		return err
	}
	var deletes []mongo.ClientBulkWrite
	for _, collection := range collections {
		if !strings.HasPrefix(collection, "agentstore_") {
			return s.dropDatabase(ctx, name)
		}
		if collection != formatCollection {
			deleteAll := &mongo.ClientDeleteManyModel{Filter: bson.M{}}
			deletes = append(deletes, mongo.ClientBulkWrite{Database: name, Collection: collection, Model: deleteAll})
		}
	}
	if len(deletes) == 0 {
		return s.dropDatabase(ctx, name)
	}
	if _, err := s.client.BulkWrite(ctx, deletes); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reusableNames = append(s.reusableNames, name)
	return nil
}

func (s *Server) dropDatabase(ctx context.Context, name string) error {
	if err := s.abortTransactions(ctx, name); err != nil {
		return err
	}
	if err := s.client.Database(name).Drop(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.databaseNames, name)
	return nil
}

func (s *Server) dropAllDatabases(ctx context.Context) (err error) {
	s.mu.Lock()
	names := slices.Collect(maps.Keys(s.databaseNames))
	s.mu.Unlock()
	for _, name := range names {
		err = errors.Join(err, s.dropDatabase(ctx, name))
	}
	return err
}
