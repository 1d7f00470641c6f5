package scenario

import (
	"math"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var messageScenarios = []scenario{
	{"same-millisecond", spec.RuleMessageOrder, func(f *fixture) {
		f.createThread("t", "user", "call", "result")
		f.expectMessageOrder("t", "user call result")
	}},
	{"ids-that-descend", spec.RuleMessageOrder, func(f *fixture) {
		f.RunCalls(build.NewThread("t"), script.Configure{IDPrefix: new("ff")},
			build.NewMessage("t", ""), script.Configure{IDPrefix: new("00")}, build.NewMessage("t", ""))
		f.expectMessageOrder("t", "ff1 001")
	}},
	{"clock-steps-back", spec.RuleMessageOrder, func(f *fixture) {
		f.setTime(1000)
		f.createThread("t", "a")
		f.setTime(999)
		f.ExpectEqual("createdAt", f.GetResult[spec.Message](build.NewMessage("t", "b")).CreatedAt, getTime(999))
		f.expectMessageOrder("t", "a b")
	}},
	{"read-paths-agree", spec.RuleMessageRoundTrip, func(f *fixture) {
		expected := []spec.Message{{MessageInput: newFullMessage("m"), CreatedAt: getTime(0)}}
		f.RunCalls(build.NewThread("t"), build.NewRun("r"))
		f.ExpectResult(script.AppendMessage{ThreadID: "t", MessageInput: newFullMessage("m")}, expected[0])
		f.ExpectEqual("the thread", f.getThread("t").Messages, expected)
		f.ExpectEqual("the run's detail", f.getRunDetail("r").Messages, expected)
		f.ExpectResult(script.PageMessages{ThreadID: "t"}, spec.Page[spec.Message]{Items: expected})
		f.ExpectEqual("the export", f.GetExport()[1].Message, &spec.MessageRecord{ThreadID: "t", Message: expected[0]})
		f.ExpectResult(script.ThreadOfMessage{MessageID: "m"}, "t")
	}},
	{"message-sent-twice", spec.RuleMessageRetry, func(f *fixture) {
		f.RunCalls(build.NewThread("t"), build.NewThread("other"))
		first := f.GetResult[spec.Message](build.NewTextMessage("t", "m", "first"))
		f.setTime(1)
		f.expectUnchanged(func() { f.ExpectResult(build.NewTextMessage("t", "m", "second"), first) })
		f.expectRejected(spec.ErrExists, build.NewMessage("other", "m"))
		f.expectRejected(spec.ErrNotFound, build.NewMessage("absent", "m"))
	}},
	{"patch-keeps-the-rest", spec.RuleMessagePatch, func(f *fixture) {
		f.RunCalls(build.NewThread("t"), script.AppendMessage{ThreadID: "t", MessageInput: newFullMessage("a")}, build.NewMessage("t", "b"))
		f.setTime(7)
		expected := spec.Message{
			MessageInput: newFullMessage("a"), CreatedAt: getTime(0),
			Feedback: &spec.Feedback{Value: spec.RatingDown, Comment: "no", UpdatedAt: getTime(7)},
		}
		expected.ToolResults, expected.UI = []spec.ToolResult{{ID: "x"}, {ID: "y"}}, nil
		patches := []script.Call{
			script.SetMessageToolResults{MessageID: "a", Results: expected.ToolResults}, script.SetMessageUI{MessageID: "a"},
			script.SetMessageFeedback{MessageID: "a", Feedback: &spec.Feedback{Value: spec.RatingDown, Comment: "no"}},
		}
		f.RunCalls(patches...)
		for _, repeated := range patches {
			f.RunCalls(repeated)
			f.ExpectEqual("the message after "+repeated.Op(), f.getThread("t").Messages[0], expected)
		}
		for _, feedback := range []*spec.Feedback{{Value: spec.RatingUp, UpdatedAt: getTime(3)}, nil} {
			f.RunCalls(script.SetMessageFeedback{MessageID: "a", Feedback: feedback})
			f.ExpectEqual("the feedback", f.getThread("t").Messages[0].Feedback, feedback)
		}
		f.expectMessageOrder("t", "a b")
		f.expectRejected(spec.ErrNotFound, script.SetMessageUI{MessageID: "absent"}, script.SetMessageFeedback{MessageID: "absent"})
	}},
	{"window-is-the-newest", spec.RuleWindow, func(f *fixture) {
		f.createThread("t", "m1", "m2", "m3", "m4", "m5")
		f.expectIDs("a window of two", getMessageIDs(f.getWindow("t", new(2)).Messages), "m4 m5")
		f.expectIDs("a window of none", getMessageIDs(f.getWindow("t", new(0)).Messages), "")
		f.expectIDs("a window without a limit", getMessageIDs(f.getWindow("t", nil).Messages), "m1 m2 m3 m4 m5")
		f.expectIDs("a wide window", getMessageIDs(f.getWindow("t", new(math.MaxInt32)).Messages), "m1 m2 m3 m4 m5")
	}},
	{"window-fields", spec.RuleWindow, func(f *fixture) {
		fullMessage := newFullMessage("m")
		f.createThread("t", "question")
		f.RunCalls(script.AppendMessage{ThreadID: "t", MessageInput: fullMessage}, build.NewToolCall("m", "c"),
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{Value: spec.RatingUp}})
		f.ExpectEqual("the window", f.getWindow("t", new(1)), spec.TurnWindow{Title: "New chat", HasAssistantMessage: true, Messages: []spec.Message{{
			CreatedAt: getTime(0),
			ID:        "m", Role: fullMessage.Role, Content: fullMessage.Content,
			SentAt: fullMessage.SentAt, Persona: fullMessage.Persona, ToolCalls: fullMessage.ToolCalls,
			ToolResults: fullMessage.ToolResults, Attachments: fullMessage.Attachments, ActionProposalOutcome: fullMessage.ActionProposalOutcome,
		}}})
		f.RunCalls(build.NewMessage("t", "again"))
		f.ExpectEqual("hasAssistantMessage outside the window", f.getWindow("t", new(1)).HasAssistantMessage, true)
		f.RunCalls(script.TruncateFrom{ThreadID: "t", MessageID: "m"})
		f.ExpectEqual("hasAssistantMessage after truncation", f.getWindow("t", nil).HasAssistantMessage, false)
	}},
	{"truncate-from", spec.RuleTruncateFrom, func(f *fixture) {
		f.createThread("t", "m1", "m2", "m3")
		f.createThread("other", "theirs")
		f.RunCalls(build.NewRun("r"), build.NewUsage("u", 5), build.NewToolCall("m1", "kept"), build.NewToolCall("m3", "dropped"))
		f.expectRejected(spec.ErrNotFound, script.TruncateFrom{ThreadID: "t", MessageID: "theirs"})
		f.RunCalls(script.TruncateFrom{ThreadID: "t", MessageID: "m2"}, build.NewMessage("other", "m2"), build.NewMessage("t", "m3"))
		f.expectMessageOrder("t", "m1 m3")
		f.expectIDs("the inbox", f.listPendingIDs(spec.Inbox{Approver: build.Approver}), "kept")
		f.ExpectEqual("the approvals of a reused id", f.getThread("t").Messages[1].Approvals, []spec.Approval{})
		f.ExpectEqual("the usage rows", len(f.getRunDetail("r").Usage), 1)
	}},
	{"referenced-media", spec.RuleMedia, func(f *fixture) {
		newMediaMessage := func(threadID, id string, mediaIDs ...string) script.Call {
			return applyChange(build.NewMessage(threadID, id), func(c *script.AppendMessage) {
				c.Attachments = mapSlice(mediaIDs, func(id string) spec.Attachment { return spec.Attachment{MediaID: id} })
			})
		}
		query := script.ReferencedMediaIDs{ActorRef: ana.ID, MediaIDs: []string{"z", "bobs", "a", "z", "none"}}
		f.RunCalls(build.NewThread("t"), build.NewOwnedThread("b", bob.ID), newMediaMessage("t", "m1", "a", "a"),
			newMediaMessage("t", "m2", "z", "a"), newMediaMessage("b", "m3", "bobs"))
		f.ExpectResult(query, []string{"z", "a"})
		f.RunCalls(build.NewFork("t", "m1", "copy"), script.TruncateFrom{ThreadID: "t", MessageID: "m1"})
		f.ExpectResult(query, []string{"a"})
		f.RunCalls(script.TruncateFrom{ThreadID: "copy", MessageID: "g1"})
		f.ExpectResult(query, []string{})
	}},
}

// expectMessageOrder checks a short thread's message ids through every read path.
func (f *fixture) expectMessageOrder(threadID, expected string) {
	f.expectIDs("the thread", getMessageIDs(f.getThread(threadID).Messages), expected)
	f.expectIDs("the window", getMessageIDs(f.getWindow(threadID, new(10)).Messages), expected)
	f.expectIDs("the last page", getMessageIDs(f.getMessagePage(spec.MessageQuery{ThreadID: threadID, Backward: true}, spec.PageRequest{}).Items), expected)
}
