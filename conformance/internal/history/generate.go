package history

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/gen"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

const clientCount, roundCount = 4, 3

// A historySpec describes one history check.
type historySpec struct {
	name         string
	rules        []spec.Rule // in addition to linearizability
	defaultCount int         // the number of histories in a default run
	generatePlan func(seed uint64) plan
}

// An argumentGenerator generates the arguments of calls.
type argumentGenerator struct {
	*rand.Rand
	roundIndex int
	textCount  int
}

func newArgumentGenerator(seed uint64) *argumentGenerator {
	return &argumentGenerator{Rand: rand.New(rand.NewPCG(seed, 0))}
}

func chooseOne[T any](g *argumentGenerator, choices ...T) T { return choices[g.IntN(len(choices))] }

// newUniqueText returns text that no other call has, so that a result identifies its writer.
func (g *argumentGenerator) newUniqueText() string {
	g.textCount++
	return fmt.Sprint("x", g.textCount)
}

// getRoundID returns an id that changes with each round, for a write that can succeed only once.
func (g *argumentGenerator) getRoundID(prefix string) string { return fmt.Sprint(prefix, g.roundIndex) }

// chooseID returns one of count ids with prefix.
func (g *argumentGenerator) chooseID(prefix string, count int) string {
	return fmt.Sprint(prefix, g.IntN(count))
}

// A callGenerator generates one call of each kind that a history check uses.
type callGenerator func(*argumentGenerator) (writes, reads []script.Call)

// newPlanGenerator gives each client a write and another call in each round. In even
// rounds all clients make the same kind of write, which in round 0 is the first kind.
func newPlanGenerator(generateCalls callGenerator, setup ...script.Call) func(uint64) plan {
	return func(seed uint64) plan {
		g, p := newArgumentGenerator(seed), plan{setup: build.NewSteps(setup...)}
		for g.roundIndex = range roundCount {
			writes, _ := generateCalls(g)
			writeIndex := min(g.roundIndex, 1) * g.IntN(len(writes))
			calls := make(round, clientCount)
			for client := range calls {
				writes, _ := generateCalls(g)
				if g.roundIndex%2 == 1 {
					writeIndex = g.IntN(len(writes))
				}
				otherWrites, reads := generateCalls(g)
				calls[client] = []script.Call{writes[writeIndex], chooseOne(g, chooseOne(g, otherWrites, reads)...)}
				if g.IntN(4) == 0 {
					slices.Reverse(calls[client])
				}
			}
			p.rounds = append(p.rounds, calls)
		}
		return p
	}
}

// distributeScript distributes the end of a generated script among the clients, so
// that every kind of call runs concurrently, with the generator's edge-case values.
func distributeScript(seed uint64) plan {
	const setupLength, roundLength = 16, 2 * clientCount
	focus := chooseOne(newArgumentGenerator(seed), gen.ListFocuses()...)
	steps := gen.GenerateScript(gen.Plan{Focus: focus, Steps: setupLength + roundCount*roundLength, NameIDs: true, Skip: isSequentialOnly}, seed)
	for i, step := range steps {
		if isSequentialOnly(script.DescribeCall(step.Call)) {
			steps[i].Call = script.CountStreams{}
		}
	}
	split := len(steps) - roundCount*roundLength
	p := plan{setup: steps[:split]}
	for roundSteps := range slices.Chunk(steps[split:], roundLength) {
		calls := make(round, clientCount)
		for i, step := range roundSteps {
			calls[i%clientCount] = append(calls[i%clientCount], step.Call)
		}
		p.rounds = append(p.rounds, calls)
	}
	return p
}

// isSequentialOnly reports whether op acts on a session, may block indefinitely, or
// generates ids that later steps use.
func isSequentialOnly(op script.Op) bool {
	switch op.Zero.(type) {
	case script.Reopen, script.Configure, script.Follow, script.ForkThread:
		return true
	}
	return false
}

// largeMessageCount is more rows than the core changes in one transaction.
const largeMessageCount = 1050

var lastMessageID = fmt.Sprint("m", largeMessageCount-1)

// newLargePlanGenerator runs a change to a long thread concurrently with readers, writers and a poller.
func newLargePlanGenerator(change script.Call) func(uint64) plan {
	return func(seed uint64) plan {
		g, calls := newArgumentGenerator(seed), round{{change}}
		for len(calls) < clientCount-1 {
			writes, reads := generateLongThreadCalls(g)
			calls = append(calls, []script.Call{chooseOne(g, reads...), chooseOne(g, reads...), chooseOne(g, writes...), chooseOne(g, reads...)})
		}
		return plan{
			setup: build.NewSteps(build.NewThreadImport(largeMessageCount)), rounds: []round{calls}, rule: spec.RuleLargeChanges,
			polledReads: []script.Call{
				script.LoadThreadForTurn{ThreadID: "t", MessageLimit: new(1)},
				script.LoadThreadForTurn{ThreadID: "f", MessageLimit: new(1)},
			},
		}
	}
}

func generateLongThreadCalls(g *argumentGenerator) (writes, reads []script.Call) {
	threadID, messageID := chooseOne(g, "t", "f"), chooseOne(g, "m0", "m2", fmt.Sprint("m", largeMessageCount/2), lastMessageID)
	writes = []script.Call{
		build.NewMessage(threadID, chooseOne(g, messageID, g.newUniqueText())),
		script.SetMessageUI{MessageID: messageID, UI: []spec.UIComponent{{ID: g.newUniqueText(), Component: "card"}}},
		script.TruncateFrom{ThreadID: "t", MessageID: messageID},
		script.SoftDeleteThread{ThreadID: threadID},
		build.NewToolCall(messageID, "c"),
		build.NewOwnedThread("f", bob),
	}
	return writes, []script.Call{
		script.LoadThreadForTurn{ThreadID: threadID, MessageLimit: new(1)},
		script.PageMessages{ThreadID: threadID, Size: 3},
		script.ThreadOfMessage{MessageID: messageID},
		script.ListThreads{ActorRef: ana},
		script.EraseActor{ActorRef: ana, DryRun: true},
	}
}
