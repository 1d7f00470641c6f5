package bench

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/backends/mongo/mongotest"
	"github.com/agentstore/agentstore/internal/bench/baseline"
	"github.com/agentstore/agentstore/spec"
)

// A Backend creates scratch stores on one engine.
type Backend struct {
	Name             string            // "memory", "sqlite", "badger" or "mongo"
	ScratchDirectory string            // for SQLite and Badger; empty means [os.TempDir]
	Server           *mongotest.Server // for MongoDB
}

// A ScratchStore is a temporary location for one store.
type ScratchStore struct {
	// Remove deletes the location. The store must be closed first.
	Remove func() error

	url          string
	openBaseline func(context.Context) (baseline.Store, error)
	getSize      func(context.Context) (int64, error) // of the closed store; nil if it is not persistent
}

// Open opens the store with the default settings.
func (s *ScratchStore) Open(ctx context.Context) (spec.Store, error) {
	return backends.Open(ctx, s.url)
}

// NewScratchStore returns a location where no store exists yet.
func (b *Backend) NewScratchStore(ctx context.Context) (*ScratchStore, error) {
	switch b.Name {
	case "memory":
		return &ScratchStore{
			Remove: func() error { return nil }, url: "memory:",
			openBaseline: func(context.Context) (baseline.Store, error) { return baseline.NewMemory(), nil },
		}, nil
	case "mongo":
		return b.newScratchDatabase(ctx)
	}
	directory, err := os.MkdirTemp(b.ScratchDirectory, "agentstore-bench-")
	if err != nil {
		return nil, err
	}
	path := filepath.Join(directory, "store")
	return &ScratchStore{
		Remove:  func() error { return os.RemoveAll(directory) },
		url:     b.Name + ":" + path,
		getSize: func(context.Context) (int64, error) { return getDirectorySize(directory) },
		openBaseline: func(ctx context.Context) (baseline.Store, error) {
			if b.Name == "badger" {
				return baseline.OpenBadger(path)
			}
			return baseline.OpenSQLite(ctx, path)
		},
	}, nil
}

func (b *Backend) newScratchDatabase(ctx context.Context) (*ScratchStore, error) {
	url, remove, err := b.Server.Unused(ctx)
	if err != nil {
		return nil, err
	}
	// The URL has the form SCHEME://HOSTS/DATABASE?OPTIONS. net/url rejects some host lists.
	database, _, _ := strings.Cut(strings.SplitN(url, "/", 4)[3], "?")
	return &ScratchStore{
		Remove:       remove,
		url:          url,
		getSize:      func(ctx context.Context) (int64, error) { return getDatabaseSize(ctx, url, database) },
		openBaseline: func(ctx context.Context) (baseline.Store, error) { return baseline.OpenMongo(ctx, url, database) },
	}, nil
}

func getDirectorySize(dir string) (size int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			size += info.Size()
		}
		return err
	})
	return size, err
}

// getDatabaseSize returns the uncompressed size of the documents, because the server's file sizes
// lag behind its writes by up to a minute.
func getDatabaseSize(ctx context.Context, url, database string) (int64, error) {
	client, err := mongo.Connect(options.Client().ApplyURI(url))
	if err != nil {
		return 0, err
	}
	var stats struct{ DataSize int64 }
	err = client.Database(database).RunCommand(ctx, bson.M{"dbStats": 1}).Decode(&stats)
	return stats.DataSize, errors.Join(err, client.Disconnect(ctx))
}
