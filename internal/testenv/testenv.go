// Package testenv reports the tests that are skipped because a dependency is missing.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/agentstore/agentstore/backends/mongo/mongotest"
)

// Skip skips the test, or fails it if CI is "true". reason is a sentence that states what was not
// tested and how to enable it. Skip appends reason to the file that AGENTSTORE_UNTESTED names, which
// `make test` prints last.
func Skip(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(reason)
	}
	if path := os.Getenv("AGENTSTORE_UNTESTED"); path != "" {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		fmt.Fprintln(file, reason)
	}
	t.Skip(reason)
}

// StartMongo returns a server that is closed when the test ends. Without MongoDB, it skips the test
// as [RequireMongo] does.
func StartMongo(t testing.TB) *mongotest.Server {
	t.Helper()
	server, err := mongotest.Start(t.Context())
	RequireMongo(t, err)
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Fatal(err)
		}
	})
	return server
}

// RequireMongo skips the test if err is [mongotest.ErrNoServer], and fails it on any other error.
func RequireMongo(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, mongotest.ErrNoServer) {
		Skip(t, "MongoDB was not tested. There is "+err.Error()+".")
	}
	if err != nil {
		t.Fatal(err)
	}
}
