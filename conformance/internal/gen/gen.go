// Package gen generates random scripts with edge cases. It runs each step on the model during
// generation, so that most calls refer to existing records and reach complex states.
package gen

import (
	"math/bits"
	"reflect"
	"slices"
	"time"

	"pgregory.net/rapid"

	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// Plan has the parameters of a generated script.
type Plan struct {
	Focus Focus
	Steps int // excluding the setup steps
	// Start, if it is not empty, is an export that the script imports first.
	Start []spec.Record
	// Skip, if it is set, reports whether an operation is excluded.
	Skip func(script.Op) bool
	// NameIDs sets every optional id of a new record. Only the messages of a fork then come from
	// the store's id source.
	NameIDs bool
}

// NewScriptGenerator generates scripts for an empty store. Each begins by fixing the clock and
// the id source, and all its calls return without blocking.
func NewScriptGenerator(plan Plan) *rapid.Generator[[]script.Step] {
	return rapid.Custom(func(t *rapid.T) []script.Step {
		g := newGenerator(t, plan)
		g.emitSetupSteps()
		for end := len(g.steps) + plan.Steps; len(g.steps) < end; {
			g.advanceClock()
			g.emitCall(g.drawCall(g.drawOp()))
		}
		return g.steps
	})
}

// GenerateScript returns the script for a seed. Unlike rapid.Check it reads no flag and no
// file, so it is deterministic in any program and in parallel.
func GenerateScript(plan Plan, seed uint64) []script.Step {
	return NewScriptGenerator(plan).Example(int(seed))
}

type generator struct {
	*rapid.T
	plan        Plan
	weightedOps []script.Op // each operation, repeated by its weight
	idPools     map[entityKind][]string
	clockSteps  clockSteps
	oracle      *oracle.Oracle
	steps       []script.Step

	now, emittedTime time.Time
	retention        time.Duration
	state            modelState
	nextPageCalls    []script.Call // calls for the next page of earlier results
}

func newGenerator(t *rapid.T, plan Plan) *generator {
	g := &generator{T: t, plan: plan, oracle: oracle.New(), retention: spec.DefaultRetention}
	for _, op := range script.ListOps() {
		if !g.isSkipped(op) {
			g.weightedOps = append(g.weightedOps, slices.Repeat([]script.Op{op}, plan.Focus.getWeight(op))...)
		}
	}
	g.drawIDPools()
	g.drawClock()
	return g
}

func (g *generator) isSkipped(op script.Op) bool { return g.plan.Skip != nil && g.plan.Skip(op) }

func (g *generator) emitSetupSteps() {
	configure := script.Configure{IDPrefix: new("g")}
	if g.drawChance(70) {
		g.retention = drawChoice(g, 0, time.Millisecond, time.Second)
		configure.EphemeralRetentionMs = new(g.retention.Milliseconds())
	}
	if len(g.plan.Start) > 0 {
		configure.IDPrefix = new("h")
		g.emitCall(configure)
		g.emitCall(script.Import{Records: g.plan.Start})
		return
	}
	g.emitCall(configure)
	if g.plan.Focus == Paging && g.drawChance(30) {
		g.emitCall(script.CreateThread{ID: g.drawUnusedID(threads), Actor: spec.Actor{ID: g.drawExistingID(actors)}})
		for range spec.DefaultPageSize + g.drawInt(4) {
			g.emitCall(script.AppendMessage{ThreadID: g.drawExistingID(threads), ID: g.drawUnusedID(messages), Role: spec.RoleUser})
		}
	}
}

// drawOp draws an operation by weight, or else the one that creates its missing prerequisite.
func (g *generator) drawOp() script.Op {
	op := drawChoice(g, g.weightedOps...)
	for {
		creator, ok := g.findPrerequisite(op)
		if !ok || g.isSkipped(creator) || g.drawChance(10) {
			return op
		}
		op = creator
	}
}

func (g *generator) drawCall(op script.Op) script.Call {
	if len(g.nextPageCalls) > 0 && g.drawChance(12) {
		return g.drawNextPageCall()
	}
	call := reflect.New(reflect.TypeOf(op.Zero))
	if _, isImport := op.Zero.(script.Import); !isImport {
		g.fillValue(call.Elem(), fieldInfo{})
	}
	g.correlateArguments(call.Interface())
	// A rejected batch must not open its stream, and few calls have a new stream.
	if g.drawChance(6) || findField[spec.StreamInput](call.Interface(), "StreamInput") != nil && g.drawChance(12) {
		g.invalidateField(call.Interface())
	}
	return call.Elem().Interface().(script.Call)
}

func (g *generator) emitCall(call script.Call) {
	step := script.Step{Call: call}
	if !g.now.Equal(g.emittedTime) {
		step.At = g.now
	}
	expected := g.oracle.RunStep(step)
	if expected.BlocksIndefinitely() {
		g.emittedTime = time.Time{} // the step is dropped, so the next one must set the clock
		return
	}
	g.steps, g.emittedTime = append(g.steps, step), g.now
	if script.DescribeCall(call).ReadOnly {
		g.recordNextPage(call, expected.OK)
	} else {
		g.state = newModelState(g.oracle.GetModel().Records())
	}
}

// drawInt draws an integer in [0, n). Rapid's integers are biased toward the ends of their
// range, which would distort the weights; its booleans are uniform, and shrink to 0.
func (g *generator) drawInt(n int) int {
	width, drawn := bits.Len(uint(n))+2, 0
	for range width {
		if drawn *= 2; bitGenerator.Draw(g.T, "bit") {
			drawn++
		}
	}
	return drawn * n >> width
}

var bitGenerator = rapid.Bool()

func (g *generator) drawChance(percent int) bool { return g.drawInt(100) >= 100-percent }

func drawChoice[T any](g *generator, choices ...T) T { return choices[g.drawInt(len(choices))] }
