package badger_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/agentstore/agentstore/backends/badger"
	"github.com/agentstore/agentstore/spec"
)

func ExampleOpen() {
	exitOnError := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	exitOnError(err)
	defer os.RemoveAll(dir)

	store, err := badger.Open(ctx, dir)
	exitOnError(err)
	_, err = store.RecordChunks(ctx, spec.StreamInput{ID: "run-1"}, []spec.Chunk{{Offset: 0, Text: "Hello"}})
	exitOnError(err)
	exitOnError(store.Close()) // releases the directory lock

	store, err = badger.Open(ctx, dir, spec.MustExist())
	exitOnError(err)
	defer store.Close()
	chunks, err := store.ReadChunks(ctx, "run-1")
	exitOnError(err)
	fmt.Println(chunks[0].Text)
	// Output: Hello
}
