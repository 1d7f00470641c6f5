package spec_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func requireValue[T any](value T, err error) T {
	exitOnError(err)
	return value
}

// Of two decisions on one call, exactly one applies.
func ExampleToolCalls() {
	ctx, store := context.Background(), requireValue(memory.New())
	defer store.Close()
	thread := requireValue(store.CreateThread(ctx, spec.ThreadInput{Actor: spec.Actor{ID: "ana"}}))
	message := requireValue(store.AppendMessage(ctx, thread.ID, spec.MessageInput{Role: spec.RoleAssistant}))
	exitOnError(store.RecordToolCall(ctx, spec.ToolCallStart{
		ToolCallID: "call_0", MessageID: message.ID, ToolName: "refund", ToolType: spec.ToolAction,
		Input: `{"order": 7}`, Status: spec.CallPendingApproval, Approver: "finance",
	}))

	for _, decision := range []spec.CallStatus{spec.CallApproved, spec.CallRejected} {
		applied := requireValue(store.UpdateToolCall(ctx, spec.ToolCallUpdate{
			ToolCallID: "call_0", Scope: spec.InMessage(message.ID),
			IfStatus: spec.CallPendingApproval, Status: decision,
		}))
		fmt.Println(decision, applied)
	}
	// Output:
	// approved true
	// rejected false
}

// A follower receives a skip event for the chunks that the ring dropped before the flush.
func ExampleFollower() {
	ctx, store := context.Background(), requireValue(memory.New())
	defer store.Close()
	ring := spec.NewRing(2)
	for _, word := range []string{"Once", "upon", "a", "time"} {
		ring.Append(word)
	}
	requireValue(store.Flush(ctx, spec.StreamInput{ID: "reply", Lifecycle: spec.Ephemeral}, ring))

	for event, err := range store.Follow(ctx, "reply", 0) {
		fmt.Printf("%+v\n", requireValue(event, err))
	}
	// Output:
	// {Chunk:{Offset:0 Text:} Skipped:2}
	// {Chunk:{Offset:2 Text:a} Skipped:0}
	// {Chunk:{Offset:3 Text:time} Skipped:0}
}

func ExampleAll() {
	ctx, store := context.Background(), requireValue(memory.New())
	defer store.Close()
	for _, id := range []string{"a", "b"} {
		requireValue(store.CreateThread(ctx, spec.ThreadInput{ID: id, Actor: spec.Actor{ID: "ana"}}))
	}

	for thread, err := range spec.All(func(page spec.PageRequest) (spec.Page[spec.Thread], error) {
		return store.PageThreads(ctx, "ana", page)
	}) {
		fmt.Println(requireValue(thread, err).ID)
	}
	// Output:
	// b
	// a
}

func ExampleKind() {
	store := requireValue(memory.New())
	defer store.Close()

	_, err := store.GetThread(context.Background(), "t1")
	fmt.Println(errors.Is(err, spec.ErrNotFound))
	fmt.Println(err)
	// Output:
	// true
	// agentstore: GetThread "t1": not_found: no such thread
}

func ExampleRing() {
	ring := spec.NewRing(2)
	for _, text := range []string{"a", "b", "c"} {
		ring.Append(text)
	}
	fmt.Printf("%+v\n", ring.Since(0))
	fmt.Printf("%+v\n", ring.Since(3))
	// Output:
	// {Entries:[{Offset:1 Text:b} {Offset:2 Text:c}] Gap:true NextOffset:3 Missing:1 More:false}
	// {Entries:[] Gap:false NextOffset:3 Missing:0 More:false}
}

func ExampleSumUsage() {
	fmt.Printf("%+v\n", spec.SumUsage(
		spec.UsageInput{Usage: spec.TokenUsage{InputTokens: 10, OutputTokens: 5}, Cost: new(spec.Dollars(0.1))},
		spec.UsageInput{Usage: spec.TokenUsage{InputTokens: 1}, Cost: new(spec.Dollars(0.2)), CostSource: spec.CostEstimate},
	))
	// Output: {UsedTokens:16 Cost:0.3 EstimatedCost:0.2}
}
