// Package workload defines the calls that checks interrupt or run concurrently,
// and the states in which those calls may leave a store.
package workload

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A Workload has setup steps, which run first, and the steps of concurrent workers.
// Workers use disjoint data, so every interleaving ends in the same state.
type Workload struct {
	Setup   []script.Step
	Workers [][]script.Step
}

// NewSetup returns steps that fix the clock and the generated ids, and then run calls.
func NewSetup(calls ...script.Call) []script.Step {
	return append([]script.Step{{Call: script.Configure{IDPrefix: new("g")}, At: build.StartTime}}, build.NewSteps(calls...)...)
}

// NewSequential returns a workload with one worker, which runs calls.
func NewSequential(setup []script.Step, calls ...script.Call) Workload {
	return Workload{setup, [][]script.Step{build.NewSteps(calls...)}}
}

// NewGenerated returns a workload with one worker, which runs a generated script.
func NewGenerated(plan gen.Plan, seed uint64) Workload {
	steps := gen.GenerateScript(plan, seed)
	return Workload{Setup: steps[:1:1], Workers: [][]script.Step{steps[1:]}}
}

// NewWriters returns a workload of writes only, most of which change several rows.
func NewWriters(workerCount, turnCount int) Workload {
	w := Workload{Setup: NewSetup()}
	for worker := range workerCount {
		name := fmt.Sprint("writer", worker)
		w.Setup = append(w.Setup, script.Step{Call: build.NewOwnedThread(name, name)})
		var calls []script.Call
		for turn := range turnCount {
			calls = append(calls, NewTurnCalls(name, turn)...)
		}
		w.Workers = append(w.Workers, build.NewSteps(calls...))
	}
	return w
}

// NewTurnCalls returns the writes of an agent's turn, one for each kind of record. The
// actor, thread and long-lived stream have the id name, and the rest "name-turn".
func NewTurnCalls(name string, turn int) []script.Call {
	id := fmt.Sprint(name, "-", turn)
	message, usage := build.NewMessage(name, id), build.NewOwnedUsage(id, name, id, 30)
	message.Role, message.RunID, message.Attachments = spec.RoleAssistant, id, []spec.Attachment{{MediaID: id}}
	usage.ThreadID, usage.Usage.OutputTokens, usage.Cost = name, 4, new(spec.Dollar)
	stream, chunks := spec.StreamInput{ID: name, ActorRef: name}, build.NewChunkRange(3*turn, 3, id)
	return []script.Call{
		build.NewOwnedRun(id, name, name),
		build.NewChunkBatch(stream, chunks...),
		message,
		build.NewRunToolCall(id, "call0", id),
		build.NewTurnBatch(stream, build.NewTurnRange(3*turn, 3, id)...),
		build.NewGenuiBatch(id, name, 0, "call0", "call1", "call2"),
		usage,
		build.NewFlush(spec.StreamInput{ID: id, Lifecycle: spec.Ephemeral}, 0, chunks...),
		build.NewRunEnd(id, spec.RunCompleted),
	}
}

// CountWrites returns the number of the workers' steps that may change the store.
func (w Workload) CountWrites() int {
	return len(slices.DeleteFunc(slices.Concat(w.Workers...), func(step script.Step) bool { return script.DescribeCall(step.Call).ReadOnly }))
}

// NewAppends returns count appends of a client to thread "t".
func NewAppends(client, count int) (calls []script.Call) {
	for i := range count {
		calls = append(calls, build.NewMessage("t", fmt.Sprint(client, "/", i)))
	}
	return calls
}

// ExpectAppends requires that store has the [NewAppends] of every client, each once
// and in that client's order, and that it verifies.
func ExpectAppends(f *check.Fixture, store spec.Store, clientCount, appendCount int) {
	messages := f.GetResultOn[spec.ThreadDetail](store, script.GetThread{ThreadID: "t"}).Messages
	f.ExpectEqual("the number of concurrently appended messages", len(messages), clientCount*appendCount)
	byClient := map[string][]script.Call{}
	for _, message := range messages {
		client, _, _ := strings.Cut(message.ID, "/")
		byClient[client] = append(byClient[client], script.AppendMessage{ThreadID: "t", MessageInput: message.MessageInput})
	}
	f.Rule = spec.RuleMessageOrder
	for client := range clientCount {
		f.ExpectEqual(fmt.Sprint("the messages of client ", client), byClient[fmt.Sprint(client)], NewAppends(client, appendCount))
	}
	f.Rule = spec.RuleVerify
	f.ExpectVerified()
}

// History is the list of steps that were run on a store.
type History struct {
	Applied []script.Step
	// Indeterminate steps came last, and each was applied completely or not at all.
	Indeterminate []script.Step
}

// ExpectState requires a store that verifies, and whose export the history can produce.
func (h History) ExpectState(f *check.Fixture) {
	f.ExpectExport(h.yieldExports)
	f.ExpectVerified()
}

// yieldExports yields the model's export for each subset of the indeterminate steps.
func (h History) yieldExports(yield func([]spec.Record) bool) {
	var model *oracle.Oracle
	applied := 0 // a bit for each indeterminate step, as in subset
	for subset := range 1 << len(h.Indeterminate) {
		if model == nil || applied&^subset != 0 {
			model, applied = NewOracle(h.Applied), 0
		}
		for i, step := range h.Indeterminate {
			if subset&^applied&(1<<i) != 0 {
				model.RunStep(step)
			}
		}
		if applied = subset; !yield(model.GetModel().Records()) {
			return
		}
	}
}

// NewOracle returns an oracle that has run steps.
func NewOracle(steps []script.Step) *oracle.Oracle {
	model := oracle.New()
	for _, step := range steps {
		model.RunStep(step)
	}
	return model
}
