// Package history checks concurrent calls from several goroutines and, if the
// target is shared, through several handles.
//
// A history check generates calls that contend for a few records, and has Porcupine
// search for an order in which the model returns the recorded results. A race check
// is a fixed case that has failed in real stores.
package history

import (
	"cmp"
	"context"
	"fmt"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// defaultHandleCount is below clientCount, so that calls race both within a handle
// and between handles.
const defaultHandleCount = 3

// ListChecks returns one check for each race and each history spec.
func ListChecks() []check.Check {
	checks, defaultTotal := listRaceChecks(), 0
	for _, s := range historySpecs {
		defaultTotal += s.defaultCount
	}
	for _, s := range historySpecs {
		rules := append([]spec.Rule{spec.RuleLinearizable}, s.rules...)
		checks = append(checks, newCheck("history", s.name, rules, func(f *check.Fixture) {
			handles := openHandles(f, defaultHandleCount)
			for i := range (cmp.Or(f.Env.Histories, defaultTotal)*s.defaultCount + defaultTotal - 1) / defaultTotal {
				resetStore(f)
				runPlan(f, handles, s.generatePlan(f.Env.GetCaseSeed(i)))
				f.Env.AddCounts(1, 0)
				f.Env.RecordRules(rules...)
			}
		}))
	}
	return checks
}

func newCheck(kind, name string, rules []spec.Rule, run func(*check.Fixture)) check.Check {
	return check.Check{Kind: kind, Name: name, Rules: rules, Run: func(ctx context.Context, env *check.Env) error {
		return env.RunFixture(ctx, rules[0], func(f *check.Fixture) {
			defer func() { env.AddCounts(0, int(f.CallCount.Load())) }()
			f.Timeout = check.CallTimeout
			run(f)
		})
	}}
}

// A handlePool has handles on one store, which share a clock and an id generator.
type handlePool []spec.Store

func (p handlePool) getHandle(client int) spec.Store { return p[client%len(p)] }

// openHandles opens a scratch store with count handles, or with one if the target is not
// shared. The clock is fixed, because a concurrent call may read it at any instant.
func openHandles(f *check.Fixture, count int) handlePool {
	f.OpenScratchStore()
	f.TryStep(initialStep)
	handles := handlePool{f.Store()}
	for f.Env.Target.Shared && len(handles) < count {
		handles = append(handles, f.OpenHandle(f.Location, f.Options...))
	}
	return handles
}

const generatedPrefix = "generated-"

var initialStep = script.Step{Call: script.Configure{IDPrefix: new(generatedPrefix)}, At: build.StartTime}

// resetStore empties the store, which is much faster than opening another.
func resetStore(f *check.Fixture) {
	f.SetClock(build.StartTime)
	executed := map[script.Call]bool{}
	for records := f.GetExport(); len(records) > 0; records = f.GetExport() {
		removal, rule := newRemoval(records[0])
		if removal == nil || executed[removal] {
			check.AbortOnError(check.NewMismatch(rule, "a record is still exported after its owner was removed", records[0], nil))
		}
		executed[removal] = true
		f.RunCalls(removal)
	}
}

// newRemoval returns the call that removes r, or nil if r cannot be first in an
// export, and the rule that is violated if r remains.
func newRemoval(r spec.Record) (script.Call, spec.Rule) {
	switch {
	case r.Thread != nil:
		return build.NewErasure(r.Thread.Actor.ID), spec.RuleErase
	case r.Run != nil:
		return build.NewErasure(r.Run.ActorRef), spec.RuleErase
	case r.Usage != nil:
		return build.NewErasure(r.Usage.ActorRef), spec.RuleErase
	case r.Genui != nil:
		return build.NewErasure(r.Genui.ActorRef), spec.RuleErase
	case r.Stream != nil:
		return script.DeleteStream{Stream: r.Stream.ID}, spec.RuleDeleteStream
	}
	return nil, spec.RuleExport
}

func listRaceChecks() []check.Check {
	firstOpen := newRace("first-open", spec.RuleLinearizable, checkConcurrentFirstOpen)
	firstOpen.Needs = check.Shared
	return append(listPairChecks(),
		newRace("lost-update", spec.RuleLinearizable, checkLostUpdate),
		newRace("check-then-insert", spec.RuleLinearizable, checkConcurrentStreamCreation),
		newRace("high-water-mark", spec.RuleStreamCounters, checkHighWaterMark),
		newRace("resume-against-completion", spec.RuleFlush, checkReadDuringFlush),
		newRace("export-during-writes", spec.RuleExport, checkExportDuringWrites),
		newRace("many-handles", spec.RuleLinearizable, checkManyHandles),
		firstOpen,
	)
}

func newRace(name string, rule spec.Rule, run func(*check.Fixture)) check.Check {
	return newCheck("race", name, []spec.Rule{rule}, func(f *check.Fixture) {
		f.RecordCase(0)
		run(f)
	})
}

// listPairChecks runs each pair as a history four times: through two handles and
// through one, in both orders.
func listPairChecks() (checks []check.Check) {
	for pairIndex, pair := range listRacePairs("") {
		p := plan{rule: pair.rule}
		for i, clients := range [][2]int{{0, 1}, {1, 0}, {0, 2}, {2, 0}} {
			pair, calls := listRacePairs(fmt.Sprint("x", i))[pairIndex], make(round, 3)
			calls[clients[0]], calls[clients[1]] = []script.Call{pair.first}, []script.Call{pair.second}
			p.rounds = append(p.rounds, round{pair.setup}, calls)
		}
		checks = append(checks, newRace(pair.name, pair.rule, func(f *check.Fixture) { runPlan(f, openHandles(f, 2), p) }))
	}
	return checks
}

// A racePair has two calls that contend for a record, and the calls that create it.
type racePair struct {
	name          string
	rule          spec.Rule
	setup         []script.Call
	first, second script.Call
}

// listRacePairs returns every pair, on records with the given id.
func listRacePairs(id string) []racePair {
	thread := []script.Call{build.NewThread(id)}
	activeThread := []script.Call{build.NewThread(id), script.SetActiveStream{ThreadID: id, RunID: "r1"}}
	pendingCall := []script.Call{build.NewThread(id), build.NewMessage(id, id), build.NewRunToolCall(id, "c", id)}
	openStream := []script.Call{build.NewChunkBatch(newLongLivedStream(id), build.NewChunkRange(0, 10, "a")...)}
	completedStream := []script.Call{build.NewFlush(newEphemeralStream(id), 0, build.NewChunkRange(0, 2, "a")...)}
	approval, truncation := build.NewDecision(id, "c", spec.CallApproved, bob), script.TruncateBefore{Stream: id, Before: 10}
	return []racePair{
		{"two-owners", spec.RuleOneActiveRun, thread,
			script.ClaimActiveStream{ThreadID: id, RunID: "r1"}, script.ClaimActiveStream{ThreadID: id, RunID: "r2"}},
		{"unguarded-clear", spec.RuleOneActiveRun, activeThread,
			script.ClearActiveStream{ThreadID: id, RunID: "r1"}, script.SetActiveStream{ThreadID: id, RunID: "r2"}},
		{"non-atomic-claim", spec.RuleFloor, openStream, truncation, truncation},
		{"decision", spec.RuleCallUpdate, pendingCall, approval, script.FailUnsettledToolCalls{RunID: id, Reason: "the run ended"}},
		{"two-decisions", spec.RuleCallUpdate, pendingCall, approval, build.NewDecision(id, "c", spec.CallApproved, ana)},
		{"two-ends", spec.RuleRunFirstTerminalWins, []script.Call{build.NewRun(id)},
			build.NewRunEnd(id, spec.RunCompleted), build.NewRunEnd(id, spec.RunCancelled)},
		{"two-patches", spec.RuleThreadPatch, thread,
			script.UpdateThread{ThreadID: id, Patch: spec.ThreadPatch{Title: new("title")}},
			script.UpdateThread{ThreadID: id, Patch: spec.ThreadPatch{Model: new("model")}}},
		{"two-sweeps", spec.RuleSweep, completedStream, sweepAll, sweepAll},
		{"two-erasures", spec.RuleErase, thread, build.NewErasure(ana), build.NewErasure(ana)},
	}
}
