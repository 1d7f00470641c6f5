package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentstore/agentstore/backends/badger"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/mongo/mongotest"
	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

const backendHelp = `A BACKEND is memory, sqlite or badger (the default is all three), the URL of a
MongoDB replica set, or mongo: the server that AGENTSTORE_MONGO_URI names, or else
one started in Docker, or else the mongod on PATH.`

var backendNames = []string{"memory", "sqlite", "badger", "mongo"}

var conformanceTargets = map[string]conformance.Target{
	"memory": {
		Name: "memory",
		Open: func(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
			return memory.New(options...)
		},
		Driver: func(string) driver.Driver { return memory.Driver() },
	},
	"sqlite": {Name: "sqlite", Open: sqlite.Open, Driver: sqlite.Driver, Persistent: true, Shared: true},
	"badger": {Name: "badger", Open: badger.Open, Driver: badger.Driver, Persistent: true},
	"mongo":  {Name: "mongo", Open: mongo.Open, Driver: mongo.Driver, Persistent: true, Shared: true},
}

// A backendArgument is a parsed BACKEND argument of conform or bench.
type backendArgument struct {
	name     string // a key of conformanceTargets
	mongoURL string // empty unless the argument is a MongoDB URL
}

// parseBackends validates all args. The default is the backends that need no server.
func parseBackends(args []string) (parsed []backendArgument, err error) {
	if len(args) == 0 {
		args = []string{"memory", "sqlite", "badger"}
	}
	for _, arg := range args {
		scheme, rest, _ := strings.Cut(strings.TrimSpace(arg), ":")
		scheme = strings.ToLower(scheme)
		backend := backendArgument{name: scheme}
		switch _, isKnown := conformanceTargets[scheme]; {
		case scheme == "mongodb" || scheme == "mongodb+srv":
			if backend.name = "mongo"; rest != "" {
				backend.mongoURL = scheme + ":" + rest
			}
		case !isKnown:
			return nil, fmt.Errorf("unknown backend %q: expected memory, sqlite, badger, mongo or a MongoDB URL", scheme)
		case rest != "":
			return nil, fmt.Errorf("backend %q takes no location, because this command uses only scratch stores; verify checks an existing store", scheme)
		}
		parsed = append(parsed, backend)
	}
	return parsed, nil
}

// connectServer returns the backend's MongoDB server, which is nil for an embedded
// backend, and a function that closes it.
func (b backendArgument) connectServer(ctx context.Context) (server *mongotest.Server, closeServer func() error, err error) {
	switch {
	case b.name != "mongo":
		return nil, func() error { return nil }, nil
	case b.mongoURL == "":
		server, err = mongotest.Start(ctx)
	default:
		server, err = mongotest.Connect(ctx, b.mongoURL)
	}
	return server, server.Close, err
}
