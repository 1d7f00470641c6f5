// Package mongotest connects to or starts a MongoDB replica set for tests, and allocates scratch
// databases on it. It does not import package testing.
package mongotest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/readpref"
	"go.mongodb.org/mongo-driver/v2/mongo/writeconcern"

	"github.com/agentstore/agentstore/backends/mongo/internal/mongod"
	"github.com/agentstore/agentstore/backends/mongo/internal/mongourl"
)

// The environment variables that [Start] reads.
const (
	EnvURI   = "AGENTSTORE_MONGO_URI"   // the URL of an existing server
	EnvImage = "AGENTSTORE_MONGO_IMAGE" // the image to run instead of DefaultImage
)

// DefaultImage is the image that [Start] runs under Docker.
const DefaultImage = "mongo:8"

// ErrNoServer is returned by [Start] if EnvURI is unset and neither Docker nor mongod is
// available.
var ErrNoServer = errors.New("no MongoDB: set " + EnvURI + " to a replica set's URL, start Docker, or put mongod 8 on PATH")

// Server is a replica set to test against. It is safe for concurrent use.
type Server struct {
	url    mongourl.URL
	source string
	client *mongo.Client
	stop   func() error // nil unless Start started the server

	mu            sync.Mutex
	databaseNames map[string]bool // the databases that Close drops
	reusableNames []string        // the empty databases that Scratch can reuse
}

// Start connects to the server in AGENTSTORE_MONGO_URI, or else starts one in Docker, or else
// starts the mongod on PATH. If none is available, it returns [ErrNoServer]. A server that it
// starts has one member, listens on loopback and accepts failpoints.
func Start(ctx context.Context) (*Server, error) {
	if url := os.Getenv(EnvURI); url != "" {
		server, err := Connect(ctx, url)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", EnvURI, err)
		}
		server.source = EnvURI
		return server, nil
	}
	server, dockerErr := startContainer(ctx, cmp.Or(os.Getenv(EnvImage), DefaultImage))
	if dockerErr == nil {
		return server, nil
	}
	server, err := startProcess(ctx)
	switch {
	case !errors.Is(err, exec.ErrNotFound):
		return server, err
	case errors.Is(dockerErr, errNoDocker):
		return nil, ErrNoServer
	}
	return nil, dockerErr
}

// Connect connects to the server at url. The Server modifies only the scratch databases that it
// allocates, and never the database in url.
func Connect(ctx context.Context, url string) (*Server, error) {
	parsed, err := mongourl.Parse(url)
	if err != nil {
		return nil, err
	}
	client, err := mongo.Connect(parsed.Options.SetReadPreference(readpref.Primary()).SetWriteConcern(writeconcern.Majority()))
	if err != nil {
		return nil, err
	}
	if err := client.Ping(ctx, nil); err != nil {
		return nil, errors.Join(fmt.Errorf("connect to MongoDB: %w", err), client.Disconnect(ctx))
	}
	return &Server{url: parsed, source: "the given URL", client: client, databaseNames: map[string]bool{}}, nil
}

func startProcess(ctx context.Context) (*Server, error) {
	process, err := mongod.StartProcess(ctx, mongod.GetReplicaSetFlags()...)
	if err != nil {
		return nil, err
	}
	return initializeServer(ctx, "mongod on PATH", process.Addr, process.Addr, process.Close)
}

// initializeServer initiates a replica set on the new mongod at addr, and connects to it.
// memberAddr is its address in the replica set configuration.
func initializeServer(ctx context.Context, source, addr, memberAddr string, stop func() error) (*Server, error) {
	if err := mongod.InitiateReplicaSet(ctx, addr, memberAddr); err != nil {
		return nil, errors.Join(err, stop())
	}
	server, err := Connect(ctx, mongod.FormatDirectURL(addr))
	if err != nil {
		return nil, errors.Join(err, stop())
	}
	server.source, server.stop = source, stop
	return server, nil
}

// URL returns the server's URL, including any password.
func (s *Server) URL() string { return s.url.Options.GetURI() }

// String returns the source of the server, such as "Docker (mongo:8)".
func (s *Server) String() string { return s.source }

// Close stops the server if [Start] started it, and otherwise drops the remaining scratch
// databases.
func (s *Server) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if s.stop != nil {
		return errors.Join(s.client.Disconnect(ctx), s.stop())
	}
	return errors.Join(s.dropAllDatabases(ctx), s.client.Disconnect(ctx))
}
