package scenario

import (
	"strings"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var messageScope = spec.InMessage("m")

var toolCallScenarios = []scenario{
	{"call-recorded-twice", spec.RuleCallKey, func(f *fixture) {
		f.createThread("t", "m")
		f.RunCalls(applyChange(build.NewToolCall("m", "c0"), func(c *script.RecordToolCall) { c.Input = `1` }))
		f.expectUnchanged(func() {
			f.RunCalls(applyChange(newToolCallAs("m", "c0", spec.CallExecuted), func(c *script.RecordToolCall) { c.Input = `2` }))
		})
		f.ExpectResult(script.ToolCallInput{ToolCallID: "c0", Scope: messageScope}, spec.JSON(`1`))
		f.expectRejected(spec.ErrNotFound, build.NewToolCall("absent", "c0"))
	}},
	{"one-id-in-two-runs", spec.RuleCallScope, func(f *fixture) {
		newCallInRun := func(messageID, runID string) script.Call {
			return build.NewRunToolCall(messageID, "c0", runID)
		}
		expectNewestRun := func(scope spec.Scope, runID string) {
			f.ExpectResult(script.GetToolCallRunID{ToolCallID: "c0", Scope: scope}, runID)
		}
		f.createThread("t", "m1", "m2")
		f.createThread("a", "m3")
		f.RunCalls(newCallInRun("m2", "r1"), newCallInRun("m3", "r3"))
		f.setTime(-1)
		f.RunCalls(newCallInRun("m1", "r2"))
		expectNewestRun(spec.InThread("t"), "r2")
		expectNewestRun(spec.InThread("a"), "r3")
		expectNewestRun(spec.InMessage("m2"), "r1")
		expectNewestRun(spec.Scope{Everywhere: true}, "r2")
		f.ExpectResult(build.NewUpdate("c0", spec.InRun("r1"), spec.CallRejected), true)
		f.ExpectResult(build.NewUpdate("c0", spec.InThread("t"), spec.CallApproved), true)
		f.ExpectEqual("the statuses",
			mapSlice([]string{"r1", "r2", "r3"}, func(run string) spec.CallStatus { return f.getCallStatus("c0", spec.InRun(run)) }),
			[]spec.CallStatus{spec.CallRejected, spec.CallApproved, spec.CallPendingApproval})
		f.expectRejected(spec.ErrNotFound, build.NewUpdate("c0", spec.InRun("r4"), spec.CallApproved))
	}},
	{"outcomes-in-the-order-asked", spec.RuleCallScope, func(f *fixture) {
		f.createThread("t", "m")
		f.RunCalls(build.NewToolCall("m", "a"), build.NewToolCall("m", "b"),
			applyChange(build.NewUpdate("b", messageScope, spec.CallFailed), func(c *script.UpdateToolCall) { c.Output, c.Error = `null`, "oops" }))
		f.ExpectResult(script.ToolCallOutcomes{ToolCallIDs: []string{"b", "absent", "a", "b"}, Scope: messageScope},
			[]spec.ToolCallOutcome{{ID: "b", Status: spec.CallFailed, Output: `null`, Error: "oops"}, {ID: "a", Status: spec.CallPendingApproval}})
		f.ExpectResult(script.ToolCallOutcomes{ToolCallIDs: []string{"a"}, Scope: spec.InThread("absent")}, []spec.ToolCallOutcome{})
	}},
	{"terminal-call-stays", spec.RuleCallFirstTerminalWins, func(f *fixture) {
		f.createThread("t", "m")
		for _, status := range []spec.CallStatus{spec.CallExecuted, spec.CallRejected, spec.CallFailed, spec.CallExpired} {
			id := string(status)
			f.RunCalls(build.NewToolCall("m", id), build.NewUpdate(id, messageScope, status))
			f.expectUnchanged(func() {
				f.ExpectResult(build.NewUpdate(id, messageScope, spec.CallApproved), false)
				f.ExpectResult(applyChange(build.NewUpdate(id, messageScope, status), func(c *script.UpdateToolCall) { c.Output = `"late"` }), false)
			})
		}
	}},
	{"conditional-update-and-retry", spec.RuleCallUpdate, func(f *fixture) {
		newDecision := func(updateID string, status spec.CallStatus) script.UpdateToolCall {
			return applyChange(build.NewUpdate("c", messageScope, status), func(c *script.UpdateToolCall) {
				c.IfStatus, c.UpdateID, c.ExecutedByRef, c.DecidedVia, c.Remember = spec.CallPendingApproval, updateID, "boss", "chat", new(true)
			})
		}
		f.createThread("t", "m")
		f.RunCalls(build.NewRun("r"), build.NewToolCall("m", "c"))
		f.ExpectResult(newDecision("mine", spec.CallApproved), true)
		f.expectUnchanged(func() {
			f.ExpectResult(newDecision("yours", spec.CallRejected), false)
			f.ExpectResult(newDecision("mine", spec.CallApproved), true)
			f.ExpectResult(build.NewUpdate("c", messageScope, spec.CallProposed), false)
		})
		f.ExpectResult(applyChange(build.NewUpdate("c", messageScope, spec.CallExecuted),
			func(c *script.UpdateToolCall) { c.Output, c.ExecutionMs = `1`, new(int64(0)) }), true)
		f.ExpectResult(newDecision("mine", spec.CallApproved), false)
		f.ExpectEqual("the call", f.getRunDetail("r").ToolCalls, []spec.ToolCall{{
			ToolCallStart: newToolCallAs("m", "c", spec.CallExecuted).ToolCallStart, Output: `1`, ExecutionMs: new(int64(0)),
			ExecutedByRef: "boss", DecidedVia: "chat", Remember: true, CreatedAt: getTime(0),
		}})
	}},
	{"approval-after-expiry", spec.RuleCallExpiry, func(f *fixture) {
		f.createThread("t", "m")
		for _, id := range []string{"timely", "late"} {
			f.RunCalls(applyChange(build.NewToolCall("m", id), func(c *script.RecordToolCall) { c.ExpiresAt = getTime(10) }))
		}
		f.setTime(10)
		f.ExpectResult(build.NewUpdate("timely", messageScope, spec.CallApproved), true)
		f.setTime(11)
		f.ExpectResult(build.NewUpdate("late", messageScope, spec.CallApproved), false)
		f.ExpectResult(build.NewUpdate("timely", messageScope, spec.CallApproved), true)
		f.ExpectResult(script.ToolCallApproval{ToolCallID: "late", Scope: messageScope},
			spec.ApprovalState{Status: spec.CallPendingApproval, Approver: build.Approver, ExpiresAt: getTime(10)})
		f.ExpectResult(build.NewUpdate("late", messageScope, spec.CallExpired), true)
	}},
	{"fail-unsettled", spec.RuleFailUnsettled, func(f *fixture) {
		f.createThread("t", "m")
		f.RunCalls(build.NewToolCall("m", "a"), build.NewToolCall("m", "b"),
			newToolCallAs("m", "proposal", spec.CallProposed), newToolCallAs("m", "running", spec.CallApproved),
			build.NewRunToolCall("m", "theirs", "r2"))
		f.ExpectResult(script.FailUnsettledToolCalls{RunID: "r", Reason: "died"}, 2)
		f.ExpectResult(script.FailUnsettledToolCalls{RunID: "r", Reason: "again"}, 0)
		f.ExpectResult(script.ToolCallOutcomes{ToolCallIDs: []string{"a", "b", "proposal", "running", "theirs"}, Scope: messageScope},
			[]spec.ToolCallOutcome{
				{ID: "a", Status: spec.CallFailed, Error: "died"}, {ID: "b", Status: spec.CallFailed, Error: "died"},
				{ID: "proposal", Status: spec.CallProposed}, {ID: "running", Status: spec.CallApproved}, {ID: "theirs", Status: spec.CallPendingApproval},
			})
	}},
	{"calls-read-as-decisions", spec.RuleApprovals, func(f *fixture) {
		confirmation := &spec.Confirmation{Title: "Pay?", Verb: "pay", Detail: "$5"}
		f.createThread("t", "m")
		f.RunCalls(applyChange(build.NewToolCall("m", "waits"), func(c *script.RecordToolCall) {
			c.Confirmation, c.ProposalID, c.ExpiresAt = confirmation, "p", getTime(9)
		}),
			applyChange(build.NewToolCall("m", "unasked"), func(c *script.RecordToolCall) { c.Approver = "" }),
			build.NewToolCall("m", "refused"),
			applyChange(build.NewUpdate("refused", messageScope, spec.CallRejected),
				func(c *script.UpdateToolCall) { c.Error, c.DecidedVia = "no", "mail" }),
			newToolCallAs("m", "ran", spec.CallAutoExecuted),
			applyChange(build.NewUpdate("ran", messageScope, spec.CallFailed), func(c *script.UpdateToolCall) { c.Error = "oops" }),
			build.NewToolCall("m", "decided"),
			applyChange(build.NewUpdate("decided", messageScope, spec.CallFailed), func(c *script.UpdateToolCall) { c.ExecutedByRef = "eve" }),
			build.NewToolCall("m", "abandoned"), build.NewUpdate("abandoned", messageScope, spec.CallFailed))
		f.ExpectEqual("the approvals", f.getThread("t").Messages[0].Approvals, []spec.Approval{
			{ToolCallID: "waits", Approver: build.Approver, Status: spec.ApprovalPending,
				Confirmation: confirmation, ProposalID: "p", ExpiresAt: getTime(9)},
			{ToolCallID: "refused", Approver: build.Approver, Status: spec.ApprovalRejected, Reason: "no", DecidedVia: "mail"},
			{ToolCallID: "ran", Approver: build.Approver, Status: spec.ApprovalApproved},
			{ToolCallID: "decided", Approver: build.Approver, Status: spec.ApprovalApproved, DecidedBy: "eve"},
			{ToolCallID: "abandoned", Approver: build.Approver, Status: spec.ApprovalExpired},
		})
	}},
	{"remembered-tools", spec.RuleRemembered, func(f *fixture) {
		rememberTool := func(messageID, tool string, status spec.CallStatus) {
			f.RunCalls(applyChange(build.NewToolCall(messageID, tool), func(c *script.RecordToolCall) { c.ToolName = tool }),
				applyChange(build.NewUpdate(tool, spec.InMessage(messageID), status), func(c *script.UpdateToolCall) { c.Remember = new(true) }))
		}
		query := script.RememberedApprovals{ThreadID: "t"}
		f.createThread("t", "m", "later")
		rememberTool("m", "pay", spec.CallApproved)
		rememberTool("m", "wipe", spec.CallRejected)
		rememberTool("m", "abandoned", spec.CallFailed)
		rememberTool("later", "pay", spec.CallExecuted)
		rememberTool("later", "mail", spec.CallExecuted)
		f.ExpectResult(query, []string{"mail", "pay"})
		f.ExpectResult(script.RememberedApprovals{ThreadID: "absent"}, []string{})
		f.RunCalls(script.TruncateFrom{ThreadID: "t", MessageID: "later"})
		f.ExpectResult(query, []string{"pay"})
		f.RunCalls(applyChange(build.NewUpdate("pay", messageScope, spec.CallExecuted), func(c *script.UpdateToolCall) { c.Remember = new(false) }))
		f.ExpectResult(query, []string{})
	}},
	{"tools-remembered-often", spec.RuleRemembered, func(f *fixture) {
		f.createThread("t", "m")
		tools := strings.Fields("a b c d e f g h i j")
		for i, tool := range append(strings.Fields(strings.Repeat("e ", 8)), tools...) {
			id := formatID("c", i)
			f.RunCalls(applyChange(build.NewToolCall("m", id), func(c *script.RecordToolCall) { c.ToolName = tool }),
				applyChange(build.NewUpdate(id, messageScope, spec.CallApproved), func(c *script.UpdateToolCall) { c.Remember = new(true) }))
		}
		f.ExpectResult(script.RememberedApprovals{ThreadID: "t"}, tools)
	}},
	{"inboxes", spec.RuleInbox, func(f *fixture) {
		f.createThread("t", "m")
		f.RunCalls(build.NewOwnedThread("b", bob.ID), build.NewMessage("b", "bobs"), build.NewToolCall("m", "z"),
			newToolCallAs("m", "y", spec.CallProposed), build.NewToolCall("bobs", "x"), build.NewToolCall("m", "decided"),
			applyChange(build.NewToolCall("m", "anyones"), func(c *script.RecordToolCall) { c.Approver = "" }),
			build.NewUpdate("decided", messageScope, spec.CallApproved))
		f.expectIDs("the approver's inbox", f.listPendingIDs(spec.Inbox{Approver: build.Approver}), "x z y")
		f.expectIDs("the requester's inbox", f.listPendingIDs(spec.Inbox{Requester: ana.ID}), "z y anyones")
		f.ExpectResult(script.PagePendingApprovals{Requester: bob.ID}, spec.Page[spec.PendingApproval]{Items: []spec.PendingApproval{
			{ToolCallStart: build.NewToolCall("bobs", "x").ToolCallStart, CreatedAt: getTime(0), ThreadID: "b", Requester: bob.ID},
		}})
	}},
}

func (f *fixture) listPendingIDs(inbox spec.Inbox) []string {
	return getPendingIDs(f.GetResult[spec.Page[spec.PendingApproval]](script.PagePendingApprovals{Inbox: inbox}).Items)
}
