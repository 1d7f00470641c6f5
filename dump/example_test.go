package dump_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/dump"
	"github.com/agentstore/agentstore/spec"
)

func requireValue[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	store := requireValue(memory.New())
	requireValue(store.CreateThread(ctx, spec.ThreadInput{ID: "trip", Actor: spec.Actor{ID: "ana"}, Title: "Lisbon"}))

	var backup bytes.Buffer
	requireValue(dump.Write(&backup, store.Export(ctx)))

	restored := requireValue(memory.New())
	requireValue(dump.Import(ctx, restored, &backup))
	fmt.Println(requireValue(restored.GetThread(ctx, "trip")).Title)
	// Output: Lisbon
}

func ExampleCopy() {
	ctx := context.Background()
	from, to := requireValue(memory.New()), requireValue(memory.New())
	requireValue(from.RecordChunks(ctx, spec.StreamInput{ID: "log"}, []spec.Chunk{{Text: "hello"}}))

	fmt.Println(requireValue(dump.Copy(ctx, from, to)), "records")
	// Output: 2 records
}
