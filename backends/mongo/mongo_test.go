package mongo_test

import (
	"testing"

	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/spec"
)

// The examples require a server, so they have no Output comment and go test does not run them.
func TestExamples(t *testing.T) {
	url := newEmptyLocation(t)
	t.Setenv("MONGODB_URL", url)
	t.Setenv("MONGODB_DATABASE", connectDatabase(t, url).Name())
	ExampleOpen()
	ExampleOpenDatabase()

	store, err := mongo.Open(t.Context(), url, spec.MustExist())
	requireNoError(t, err)
	defer store.Close()
	if threads, err := store.ListThreads(t.Context(), "ana", nil); err != nil || len(threads) != 2 {
		t.Errorf("ListThreads after the examples = %v, %v; expected 2 threads", threads, err)
	}
}

func TestNilDatabase(t *testing.T) {
	_, err := mongo.OpenDatabase(t.Context(), nil)
	expectError(t, err, spec.ErrInvalid, "nil")
}
