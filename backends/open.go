// Package backends opens a store named by a URL, for programs that choose their
// backend at run time. It links all four engines; a program that needs only one
// imports that backend's package instead.
package backends

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentstore/agentstore/backends/badger"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/spec"
)

// Open opens the store that url identifies:
//
//	memory:
//	sqlite:PATH
//	badger:DIRECTORY
//	mongodb://HOST/DATABASE, or mongodb+srv://HOST/DATABASE
//
// The scheme is case-insensitive. A path is literal, with no escapes and no query; it may
// follow "//", and may start with "~/".
func Open(ctx context.Context, url string, options ...spec.Option) (spec.Store, error) {
	scheme, location, err := parseURL(url)
	switch {
	case err != nil:
		return nil, &spec.Error{Op: "Open", Err: fmt.Errorf("%w: %w", spec.ErrInvalid, err)}
	case scheme == "memory":
		return memory.New(options...)
	case scheme == "sqlite":
		return sqlite.Open(ctx, location, options...)
	case scheme == "badger":
		return badger.Open(ctx, location, options...)
	}
	return mongo.Open(ctx, location, options...)
}

// parseURL never includes url in an error, since it may contain a password.
func parseURL(url string) (scheme, location string, err error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), ":")
	scheme = strings.ToLower(scheme)
	path := strings.TrimPrefix(rest, "//")
	switch scheme {
	case "mongodb", "mongodb+srv":
		return scheme, scheme + ":" + rest, nil
	case "memory":
		if path != "" {
			return "", "", fmt.Errorf("a %q URL must not have a path", "memory:")
		}
		return scheme, "", nil
	case "sqlite", "badger":
		if path == "" || path == ":memory:" {
			return "", "", fmt.Errorf("a %q URL requires a path; for an in-memory store, use %q", scheme+":", "memory:")
		}
		path, err = expandHomeDirectory(path)
		return scheme, path, err
	}
	return "", "", fmt.Errorf("the store's URL must start with one of %q", []string{"memory:", "sqlite:", "badger:", "mongodb://", "mongodb+srv://"})
}

// expandHomeDirectory expands a leading "~/", which a shell leaves after a scheme.
func expandHomeDirectory(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}
