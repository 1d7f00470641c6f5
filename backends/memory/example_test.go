package memory_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// A fixed clock and fixed IDs make a test's store deterministic.
func ExampleNew() {
	store, err := memory.New(
		spec.WithClock(func() time.Time { return time.Date(2027, time.January, 2, 9, 0, 0, 0, time.UTC) }),
		spec.WithIDs(func() string { return "t1" }),
	)
	if err != nil {
		log.Fatal(err)
	}
	defer store.Close()

	thread, err := store.CreateThread(context.Background(), spec.ThreadInput{Actor: spec.Actor{ID: "ana"}})
	fmt.Println(thread.ID, thread.CreatedAt, err)
	// Output: t1 2027-01-02 09:00:00 +0000 UTC <nil>
}
