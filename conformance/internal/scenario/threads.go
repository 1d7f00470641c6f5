package scenario

import (
	"strings"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var threadScenarios = []scenario{
	{"create-thread", spec.RuleThreadCreate, func(f *fixture) {
		f.ExpectResult(build.NewThread("plain"), spec.Thread{ID: "plain", Title: "New chat", CreatedAt: getTime(0), UpdatedAt: getTime(0)})
		expected := spec.Thread{
			ID: "t", Title: "Trip", Transient: true, Persona: "guide",
			Metadata: `{"a":1}`, CreatedAt: getTime(0), UpdatedAt: getTime(0),
		}
		f.ExpectResult(script.CreateThread{
			ID: "t", Actor: spec.Actor{ID: "ana", TenantRef: "acme"}, Title: "Trip", Transient: true, Persona: "guide", Metadata: `{"a": 1}`}, expected)
		f.expectRejected(spec.ErrExists, build.NewThread("t"), build.NewOwnedThread("t", bob.ID))
		f.ExpectResult(script.GetThread{ThreadID: "t"}, spec.ThreadDetail{Thread: expected})
		f.ExpectResult(script.GetThreadActorRef{ThreadID: "t"}, "ana")
		f.expectRejected(spec.ErrNotFound, script.GetThread{ThreadID: "absent"}, script.GetThreadActorRef{ThreadID: "absent"})
	}},
	{"omitted-is-not-cleared", spec.RuleThreadPatch, func(f *fixture) {
		applyPatch := func(p spec.ThreadPatch) spec.Thread {
			f.RunCalls(script.UpdateThread{ThreadID: "t", Patch: p})
			return f.getThread("t").Thread
		}
		f.RunCalls(build.NewThread("t"))
		applyPatch(spec.ThreadPatch{Model: new("big"), DefaultAgent: new("agent"), Persona: new("guide"), Metadata: `[1]`})
		expected := spec.Thread{
			ID: "t", Title: "Trip", Model: "big", DefaultAgent: "agent",
			Persona: "guide", Metadata: `[1]`, CreatedAt: getTime(0), UpdatedAt: getTime(0),
		}
		f.ExpectEqual("the renamed thread", applyPatch(spec.ThreadPatch{Title: new("Trip")}), expected)
		expected.Model, expected.Metadata = "", ""
		f.ExpectEqual("the cleared thread", applyPatch(spec.ThreadPatch{Model: new(""), Metadata: `null`}), expected)
		f.ExpectResult(script.DefaultAgentForThread{ThreadID: "t"}, "agent")
		f.ExpectResult(script.PersonaForThread{ThreadID: "t"}, "guide")
	}},
	{"what-moves-updated-at", spec.RuleUpdatedAt, func(f *fixture) {
		f.RunCalls(build.NewTransientThread("t", ana.ID))
		for i, call := range []script.Call{
			build.NewMessage("t", "m"), build.NewMessage("t", "last"), script.SetTitle{ThreadID: "t"},
			script.UpdateThread{ThreadID: "t"}, script.PromoteThread{ThreadID: "t"},
		} {
			f.setTime(int64(i + 1))
			f.RunCalls(call)
			f.ExpectEqual("updatedAt after "+call.Op(), f.getThread("t").UpdatedAt, getTime(int64(i+1)))
		}
		f.setTime(100)
		f.RunCalls(script.PromoteThread{ThreadID: "t"}, build.NewMessage("t", "m"),
			script.SetActiveStream{ThreadID: "t", RunID: "r"}, build.NewToolCall("m", "c"),
			script.SetMessageUI{MessageID: "m"}, script.TruncateFrom{ThreadID: "t", MessageID: "last"}, build.NewFork("t", "m", "copy"))
		f.setTime(-100)
		f.RunCalls(build.NewMessage("t", "early"), script.SetTitle{ThreadID: "t"})
		f.ExpectEqual("updatedAt", f.getThread("t").UpdatedAt, getTime(5))
	}},
	{"list-threads", spec.RuleThreadList, func(f *fixture) {
		f.RunCalls(build.NewThread("a"), build.NewThread("c"), build.NewThread("b"),
			build.NewTransientThread("scratch", ana.ID), build.NewOwnedThread("bobs", bob.ID))
		f.setTime(1)
		f.RunCalls(build.NewTextMessage("a", "long", strings.Repeat("é", 119)+"😀!"), build.NewMessage("a", "short"))
		f.expectIDs("the list", getThreadIDs(f.listThreads(ana)), "a c b")
		f.ExpectEqual("the preview", f.listThreads(ana)[0].LastMessagePreview, "short")
		f.RunCalls(script.TruncateFrom{ThreadID: "a", MessageID: "short"})
		f.ExpectEqual("the preview", f.listThreads(ana)[0].LastMessagePreview, strings.Repeat("é", 119)+"😀")
		f.expectIDs("a list of two", getThreadIDs(f.GetResult[[]spec.Thread](script.ListThreads{ActorRef: ana.ID, Limit: new(2)})), "a c")
		f.ExpectResult(script.ListThreads{ActorRef: ana.ID, Limit: new(0)}, []spec.Thread{})
		f.RunCalls(script.PromoteThread{ThreadID: "scratch"})
		f.expectIDs("the list", getThreadIDs(f.listThreads(ana)), "scratch a c b")
		f.setTime(2)
		f.RunCalls(build.NewThread("new"))
		f.setTime(3)
		f.RunCalls(build.NewMessage("b", "revival"))
		f.expectIDs("the list after an append to an old thread", getThreadIDs(f.listThreads(ana)), "b new scratch a c")
	}},
	{"nothing-leaks-to-another-actor", spec.RuleThreadList, func(f *fixture) {
		f.populateActor(ana, "")
		for _, otherActor := range []string{"bob", "an", "anna", "ANA"} {
			f.useRule(spec.RuleThreadList).ExpectResult(script.ListThreads{ActorRef: otherActor}, []spec.Thread{})
			f.useRule(spec.RuleUsageTotals).ExpectResult(script.UsageBetween{ActorRef: otherActor, FromDay: build.Today, ToDay: build.Today}, spec.Totals{})
			f.useRule(spec.RuleMedia).ExpectResult(script.ReferencedMediaIDs{ActorRef: otherActor, MediaIDs: []string{"pic"}}, []string{})
			f.useRule(spec.RuleRunList).expectIDs("the runs", f.listRunIDs(spec.RunFilter{ActorRef: otherActor}), "")
			f.useRule(spec.RuleInbox).expectIDs("the inbox", f.listPendingIDs(spec.Inbox{Requester: otherActor}), "")
			f.useRule(spec.RuleExport).ExpectResult(script.ExportActor{ActorRef: otherActor}, []spec.Record{})
		}
	}},
	{"no-zombie-after-delete", spec.RuleSoftDelete, func(f *fixture) {
		f.populateActor(ana, "")
		f.RunCalls(build.NewThread("other"), script.SoftDeleteThread{ThreadID: "t"})
		f.setTime(1)
		f.expectRejected(spec.ErrNotFound, script.SetTitle{ThreadID: "t", Title: "back"},
			build.NewMessage("t", "new"), build.NewMessage("t", "m"), script.GetThread{ThreadID: "t"},
			script.PromoteThread{ThreadID: "t"}, build.NewFork("t", "m", "copy"),
			script.ThreadOfMessage{MessageID: "m"}, script.SetMessageUI{MessageID: "m"},
			build.NewToolCall("m", "new"), build.NewUpdate("c", spec.Scope{Everywhere: true}, spec.CallApproved), script.ThreadHeldByRun{RunID: "r"},
			script.LoadThreadForTurn{ThreadID: "t"}, script.SoftDeleteThread{ThreadID: "absent"})
		f.expectRejected(spec.ErrExists, build.NewThread("t"), build.NewMessage("other", "m"))
		f.expectUnchanged(func() {
			f.RunCalls(script.SoftDeleteThread{ThreadID: "t"})
			f.ExpectResult(script.FailUnsettledToolCalls{RunID: "r"}, 0)
			f.ExpectResult(script.ClearActiveStream{ThreadID: "t", RunID: "r"}, false)
		})
		f.expectIDs("the list", getThreadIDs(f.listThreads(ana)), "other")
		f.expectIDs("the inbox", f.listPendingIDs(spec.Inbox{Approver: build.Approver}), "")
		detail := f.getRunDetail("r")
		f.ExpectEqual("the run's messages, calls and usage", []int{len(detail.Messages), len(detail.ToolCalls), len(detail.Usage)}, []int{0, 0, 1})
		f.ExpectResult(script.ReferencedMediaIDs{ActorRef: ana.ID, MediaIDs: []string{"pic"}}, []string{"pic"})
	}},
	{"fork", spec.RuleFork, func(f *fixture) {
		f.RunCalls(build.NewTransientThread("t", ana.ID),
			script.UpdateThread{ThreadID: "t", Patch: spec.ThreadPatch{Title: new("Trip"), Model: new("big"), Metadata: `1`}},
			script.SetActiveStream{ThreadID: "t", RunID: "r"}, build.NewMessage("t", "first"),
			script.AppendMessage{ThreadID: "t", MessageInput: newFullMessage("m")},
			build.NewMessage("t", "after"), build.NewToolCall("m", "c"),
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{Value: spec.RatingUp}})
		f.setTime(9)
		expected := spec.ThreadDetail{
			ID: "g1", Title: "Trip", Model: "big", Metadata: `1`, CreatedAt: getTime(9), UpdatedAt: getTime(9), LastMessagePreview: "content",
			Messages: []spec.Message{
				{ID: "g2", Role: spec.RoleUser, Content: "first", CreatedAt: getTime(0)},
				{MessageInput: applyChange(newFullMessage("g3"), func(m *spec.MessageInput) { m.RunID = "" }), CreatedAt: getTime(0)},
			},
		}
		f.ExpectResult(build.NewFork("t", "m", ""), expected.Thread)
		f.expectRejected(spec.ErrExists, build.NewFork("t", "m", "g1"))
		f.expectRejected(spec.ErrNotFound, build.NewFork("t", "g2", "g1"), script.ToolCallInput{ToolCallID: "c", Scope: spec.InThread("g1")})
		f.RunCalls(script.SetMessageUI{MessageID: "m"}, script.TruncateFrom{ThreadID: "t", MessageID: "first"})
		f.ExpectResult(script.GetThread{ThreadID: "g1"}, expected)
		f.ExpectEqual("hasAssistantMessage", f.getWindow("g1", new(0)).HasAssistantMessage, true)
	}},
	{"claim-and-clear", spec.RuleOneActiveRun, func(f *fixture) {
		newClaim := func(runID, replacing string) script.Call {
			return script.ClaimActiveStream{ThreadID: "t", RunID: runID, Replacing: replacing}
		}
		f.RunCalls(build.NewThread("t"), build.NewThread("a"))
		f.ExpectResult(newClaim("r1", ""), true)
		f.ExpectResult(newClaim("r1", ""), true)
		f.ExpectResult(newClaim("r2", ""), false)
		f.ExpectResult(newClaim("r2", "r3"), false)
		f.ExpectResult(newClaim("r2", "r1"), true)
		f.ExpectResult(script.ClearActiveStream{ThreadID: "t", RunID: "r1"}, false)
		f.ExpectEqual("the active run", f.getThread("t").ActiveRunID, "r2")
		f.RunCalls(script.SetActiveStream{ThreadID: "a", RunID: "r2"})
		f.ExpectResult(script.ThreadHeldByRun{RunID: "r2"}, "a")
		f.RunCalls(script.SetActiveStream{ThreadID: "a"})
		f.ExpectResult(script.ThreadHeldByRun{RunID: "r2"}, "t")
		f.ExpectResult(script.ClearActiveStream{ThreadID: "t", RunID: "r2"}, true)
		f.ExpectResult(script.ClearActiveStream{ThreadID: "absent", RunID: "r2"}, false)
		f.expectRejected(spec.ErrNotFound, script.ThreadHeldByRun{RunID: "r2"}, script.ThreadHeldByRun{RunID: "r1"})
	}},
}
