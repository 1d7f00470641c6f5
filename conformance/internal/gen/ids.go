package gen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentstore/agentstore/spec"
)

// An entityKind is a namespace of ids. Its value is the prefix of its plain ids.
type entityKind string

const (
	actors   entityKind = "u"
	threads  entityKind = "t"
	messages entityKind = "m"
	calls    entityKind = "c"
	runs     entityKind = "r"
	streams  entityKind = "s"
	others   entityKind = "x"
)

// edgeCaseIDs are prefixes of each other, contain an engine's metacharacters, or sort
// differently as bytes, as UTF-16 and case-insensitively. The store generates none of them,
// because the contract does not specify how many ids a fork consumes before a collision.
var edgeCaseIDs = []string{
	"a", "ab", "a:b", "a/b", "a\x01", "A", "a ", "a%", "a_", "a.b", "$a", "a'", `a"\`, "a\n", "0", "00", "null",
	"é", "e\u0301", "\uffff", "😀", "\U0010ffff", strings.Repeat("a", spec.MaxIDBytes),
}

// drawIDPools gives each kind a few ids, so that they collide. All kinds share the edge-case
// ids, so that ids also collide across kinds.
func (g *generator) drawIDPools() {
	var edgeCases []string
	if g.drawChance(50) {
		for edgeCases = []string{"a"}; len(edgeCases) < 8; {
			if id := drawChoice(g, edgeCaseIDs...); !slices.Contains(edgeCases, id) {
				edgeCases = append(edgeCases, id)
			}
		}
	}
	g.idPools = map[entityKind][]string{}
	for kind, size := range map[entityKind]int{actors: 2, threads: 4, messages: 8, calls: 3, runs: 4, streams: 4, others: 3} {
		for i := range size {
			if edgeCases != nil {
				g.idPools[kind] = append(g.idPools[kind], edgeCases[i])
			} else {
				g.idPools[kind] = append(g.idPools[kind], fmt.Sprint(kind, i+1))
			}
		}
	}
}

// drawExistingID usually returns an id that exists in the store.
func (g *generator) drawExistingID(k entityKind) string {
	if len(g.state.ids[k]) > 0 && !g.drawChance(12) {
		return drawChoice(g, g.state.ids[k]...)
	}
	return drawChoice(g, g.idPools[k]...)
}

// drawUnusedID returns an id that does not exist in the store. It prefers the pool, so that
// the ids of removed records are reused.
func (g *generator) drawUnusedID(k entityKind) string {
	if id := drawChoice(g, g.idPools[k]...); !slices.Contains(g.state.ids[k], id) {
		return id
	}
	return fmt.Sprint(k, "-", len(g.steps))
}

// drawNewID returns the id for a record that a call creates.
func (g *generator) drawNewID(k entityKind) string {
	switch {
	case g.drawChance(20):
		return drawChoice(g, g.idPools[k]...)
	case g.drawChance(30) && !g.plan.NameIDs:
		return ""
	}
	return g.drawUnusedID(k)
}

// modelState indexes the model's records, except deleted threads and their messages.
type modelState struct {
	records  []spec.Record
	ids      map[entityKind][]string
	threads  []*spec.ThreadRecord
	messages []*spec.MessageRecord
	calls    []*spec.ToolCallRecord
	runs     []*spec.RunRecord
	streams  map[string]*spec.StreamRecord
}

func newModelState(records []spec.Record) modelState {
	state := modelState{records: records, ids: map[entityKind][]string{}, streams: map[string]*spec.StreamRecord{}}
	addID := func(k entityKind, id string) { state.ids[k] = append(state.ids[k], id) }
	deleted := false
	for _, r := range records {
		switch {
		case r.Thread != nil:
			if deleted = !r.Thread.DeletedAt.IsZero(); !deleted {
				state.threads = append(state.threads, r.Thread)
				addID(threads, r.Thread.ID)
			}
		case r.Message != nil && !deleted:
			state.messages = append(state.messages, r.Message)
			addID(messages, r.Message.ID)
		case r.ToolCall != nil: // those of deleted threads too, which must stay unknown
			state.calls = append(state.calls, r.ToolCall)
			addID(calls, r.ToolCall.ToolCallID)
		case r.Run != nil:
			state.runs = append(state.runs, r.Run)
			addID(runs, r.Run.RunID)
		case r.Stream != nil:
			state.streams[r.Stream.ID] = r.Stream
			addID(streams, r.Stream.ID)
		}
	}
	return state
}
