package backends_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/spec"
)

func ExampleOpen() {
	ctx := context.Background()
	store, err := backends.Open(ctx, "memory:")
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	thread, err := store.CreateThread(ctx, spec.ThreadInput{Actor: spec.Actor{ID: "ana"}})
	fmt.Println(thread.Title, err)
	// Output: New chat <nil>
}
