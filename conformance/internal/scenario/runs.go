package scenario

import (
	"strings"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var runScenarios = []scenario{
	{"run-started-twice", spec.RuleRunStart, func(f *fixture) {
		f.RunCalls(script.RecordRunStart{
			RunID: "r", ThreadID: "t", Actor: spec.Actor{ID: "ana", TenantRef: "acme"}, AgentName: "agent", ParentRunID: "p", Durable: true})
		f.ExpectResult(script.GetRun{RunID: "r"}, spec.Run{
			RunID: "r", ThreadID: "t", ActorRef: "ana", TenantRef: "acme", AgentName: "agent", ParentRunID: "p", Durable: true,
			Status: spec.RunRunning, StartedAt: getTime(0),
		})
		f.setTime(1)
		f.expectUnchanged(func() { f.RunCalls(build.NewRun("r")) })
		f.RunCalls(build.NewRunEnd("r", spec.RunCompleted))
		f.expectUnchanged(func() { f.RunCalls(build.NewRun("r")) })
		f.expectRejected(spec.ErrExists, build.NewOwnedRun("r", "t", bob.ID),
			build.NewOwnedRun("r", "other", ana.ID))
		f.ExpectResult(script.GetRunActorRef{RunID: "r"}, "ana")
	}},
	{"late-end-changes-nothing", spec.RuleRunFirstTerminalWins, func(f *fixture) {
		f.RunCalls(build.NewRun("r"))
		f.ExpectResult(build.NewRunEnd("r", spec.RunCancelled), true)
		f.setTime(1)
		f.ExpectResult(newFullRunEnd("r", spec.RunCompleted), false)
		f.ExpectResult(script.GetRun{RunID: "r"},
			spec.Run{RunID: "r", ThreadID: "t", ActorRef: "ana", Status: spec.RunCancelled, StartedAt: getTime(0), FinishedAt: getTime(0)})
		f.expectUnchanged(func() { f.ExpectResult(build.NewRunEnd("absent", spec.RunFailed), false) })
	}},
	{"fields-of-each-end", spec.RuleRunEndFields, func(f *fixture) {
		for _, expected := range []spec.Run{
			{Status: spec.RunCompleted, TTFTMs: new(int64(4)), ModelID: "big"}, {Status: spec.RunFailed, Error: "oops"}, {Status: spec.RunCancelled},
		} {
			expected.RunID, expected.ThreadID, expected.ActorRef, expected.StartedAt,
				expected.FinishedAt = string(expected.Status), "t", "ana", getTime(0), getTime(8)
			expected.StepCount, expected.InputTokens, expected.OutputTokens = new(int64(1)), new(int64(2)), new(int64(3))
			expected.Cost, expected.ErrorCode = new(spec.Dollar), "code"
			f.RunCalls(build.NewRun(expected.RunID), newFullRunEnd(expected.RunID, expected.Status))
			f.ExpectResult(script.GetRun{RunID: expected.RunID}, expected)
		}
	}},
	{"long-error", spec.RuleRunEndFields, func(f *fixture) {
		trace := strings.Repeat("0123456789", 10_000)
		f.RunCalls(build.NewRun("r"), script.RecordRunEnd{RunID: "r", Status: spec.RunFailed, Error: trace})
		f.ExpectEqual("the error", f.getRunDetail("r").Run.Error, trace)
	}},
	{"run-detail", spec.RuleRunDetail, func(f *fixture) {
		f.RunCalls(build.NewThread("t"), build.NewThread("a"), build.NewRun("r"), build.NewMessage("t", "unrelated"))
		for i, step := range []struct{ id, threadID string }{{"z", "t"}, {"y", "t"}, {"x", "a"}} {
			f.setTime(int64(-i))
			f.RunCalls(applyChange(build.NewMessage(step.threadID, step.id), func(c *script.AppendMessage) { c.RunID = "r" }),
				build.NewToolCall(step.id, step.id),
				build.NewUsage(step.id, 1), newTelemetry(newGenuiCall(step.id)),
				applyChange(build.NewRun(step.id), func(c *script.RecordRunStart) { c.ParentRunID = "r" }))
		}
		d := f.getRunDetail("r")
		f.expectIDs("the messages", getMessageIDs(d.Messages), "x z y")
		f.expectIDs("the calls", mapSlice(d.ToolCalls, func(c spec.ToolCall) string { return c.ToolCallID }), "x z y")
		f.expectIDs("the usage", mapSlice(d.Usage, func(u spec.UsageRow) string { return u.ID }), "z y x")
		f.expectIDs("the telemetry", mapSlice(d.GenuiCalls, func(g spec.GenuiRow) string { return g.ToolCallID }), "z y x")
		f.expectIDs("the children", getRunIDs(d.Children), "z y x")
		f.ExpectResult(script.RunDetail{RunID: "z"}, spec.RunDetail{Run: d.Children[0]})
		f.expectRejected(spec.ErrNotFound, script.RunDetail{RunID: "absent"})
	}},
	{"list-runs", spec.RuleRunList, func(f *fixture) {
		f.RunCalls(build.NewRun("b"), build.NewRun("c"), build.NewOwnedRun("bobs", "t", bob.ID))
		f.setTime(1)
		f.RunCalls(build.NewOwnedRun("a", "other", ana.ID), build.NewRunEnd("c", spec.RunFailed))
		f.expectIDs("an actor's runs", f.listRunIDs(spec.RunFilter{ActorRef: ana.ID}), "a c b")
		f.expectIDs("a thread's runs", f.listRunIDs(spec.RunFilter{ThreadID: "t"}), "c bobs b")
		f.expectIDs("the running runs", f.listRunIDs(spec.RunFilter{Status: spec.RunRunning}), "a bobs b")
		f.expectIDs("the failed runs", f.listRunIDs(spec.RunFilter{Status: spec.RunFailed}), "c")
		f.expectIDs("the runs that match all", f.listRunIDs(spec.RunFilter{ActorRef: ana.ID, ThreadID: "t", Status: spec.RunRunning}), "b")
	}},
	{"last-measurement-wins", spec.RuleTelemetry, func(f *fixture) {
		newAttempt := func(id string, n int64) spec.GenuiCall {
			return applyChange(newGenuiCall(id), func(g *spec.GenuiCall) { g.Attempt = n })
		}
		f.RunCalls(build.NewRun("r"),
			newTelemetry(newAttempt("a", 1), newAttempt("b", 1), applyChange(newAttempt("b", 9), func(g *spec.GenuiCall) { g.RunID = "r2" })))
		f.setTime(1)
		f.RunCalls(newTelemetry(newAttempt("a", 2), newAttempt("c", 1), newAttempt("a", 3)), newTelemetry())
		f.expectRejected(spec.ErrInvalid, newTelemetry(newAttempt("d", 1), newAttempt("bad", -1), newAttempt("b", 2)))
		f.ExpectEqual("the telemetry", f.getRunDetail("r").GenuiCalls, []spec.GenuiRow{
			{GenuiCall: newAttempt("b", 1), CreatedAt: getTime(0)},
			{GenuiCall: newAttempt("c", 1), CreatedAt: getTime(1)}, {GenuiCall: newAttempt("a", 3), CreatedAt: getTime(1)},
		})
	}},
}

func newFullRunEnd(runID string, status spec.RunStatus) script.RecordRunEnd {
	return script.RecordRunEnd{
		RunID: runID, Status: status, FinishedAt: getTime(8), StepCount: new(int64(1)), InputTokens: new(int64(2)), OutputTokens: new(int64(3)),
		Cost: new(spec.Dollar), Error: "oops", ErrorCode: "code", TTFTMs: new(int64(4)), ModelID: "big"}
}

func (f *fixture) listRunIDs(filter spec.RunFilter) []string {
	return getRunIDs(f.GetResult[spec.Page[spec.Run]](script.PageRuns{RunFilter: filter}).Items)
}
