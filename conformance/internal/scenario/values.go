package scenario

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var uuidV7 = regexp.MustCompile(`^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`)

var valueScenarios = []scenario{
	{"nul-byte", spec.RuleExactText, func(f *fixture) { f.expectTextRoundTrip("a\x00b") }},
	{"lone-surrogate", spec.RuleExactText, func(f *fixture) { f.expectTextRoundTrip("\xed\xa0\x80") }},
	{"bytes-that-are-not-utf8", spec.RuleExactText, func(f *fixture) { f.expectTextRoundTrip("\xff caf\xc3") }},
	// Every other check supplies the clock and the ids, which applications do not.
	{"no-options", spec.RuleIDs, func(f *fixture) {
		store, started := f.openSecondStore(), time.Now()
		f.RunCallsOn(store, build.NewThread("t"))
		thread := f.GetResultOn[spec.Thread](store, build.NewThread(""))
		message := f.GetResultOn[spec.Message](store, build.NewMessage("t", ""))
		f.RunCallsOn(store, build.NewFork("t", message.ID, "copy"))
		copied := f.GetResultOn[spec.ThreadDetail](store, script.GetThread{ThreadID: "copy"}).Messages[0]
		ids := []string{thread.ID, message.ID, copied.ID}
		f.ExpectEqual("the ids that are UUIDv7", slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return !uuidV7.MatchString(id) }), ids)
		f.ExpectEqual("the distinct ids", len(slices.Compact(slices.Sorted(slices.Values(ids)))), len(ids))

		f.RunCallsOn(store, build.NewUsage("u", 1), build.NewUsage("u", 10),
			build.NewUsage("", 100), build.NewUsage("", 1000), build.NewMessage("t", message.ID))
		f.ExpectEqual("the tokens", f.GetResultOn[spec.Totals](store, newUsageQuery("2000-01-01", "9999-12-31")).UsedTokens, int64(1101))
		f.ExpectEqual("the messages", len(f.GetResultOn[spec.ThreadDetail](store, script.GetThread{ThreadID: "t"}).Messages), 1)
		f.useRule(spec.RuleTimes).ExpectEqual("whether createdAt is near the system time", thread.CreatedAt.Sub(started).Abs() < time.Hour, true)
	}},
	{"json-as-written", spec.RuleOpaqueJSON, func(f *fixture) {
		f.createThread("t", "m")
		for i, value := range []spec.JSON{
			`{"$schema":"x","$ref":"#/a","$set":{"a":1}}`, `{"a.b":1,"a":{"b":2},"":3}`, `{"id":9007199254740993}`,
			`{"z":1,"a":1.0,"h":"<"}`, `{"a":1,"a":2}`, `{"a\u0000b":"\u00e9\/"}`, `"\ud83d"`, `1e400`, ``, `null`, `{}`, `"{}"`,
		} {
			f.expectJSONRoundTrip(formatID("c", i), value, value)
		}
		f.expectJSONRoundTrip("spaced", " {\t\"a b\" :\r\n[ 1 , \" \" ] } ", `{"a b":[1," "]}`)
	}},
	{"json-nested-deeply", spec.RuleOpaqueJSON, func(f *fixture) {
		newNestedJSON := func(depth int) spec.JSON { return spec.JSON(strings.Repeat("[", depth) + strings.Repeat("]", depth)) }
		f.Recording = false
		f.createThread("t", "m")
		f.expectJSONRoundTrip("c", newNestedJSON(10_000), newNestedJSON(10_000))
		f.expectError(spec.ErrInvalid, script.UpdateThread{ThreadID: "t", Patch: spec.ThreadPatch{Metadata: newNestedJSON(10_001)}})
	}},
	{"ids-that-resemble-each-other", spec.RuleIDs, func(f *fixture) {
		sorted := []string{"$a", "A", "a", "a\x01", "a ", "a%", "a/b", "a:b", strings.Repeat("a", spec.MaxIDBytes), "ab", "e\u0301", "é", "\uffff", "😀"}
		for _, id := range slices.Backward(sorted) {
			f.RunCalls(build.NewOwnedThread(id, id), build.NewMessage(id, id))
		}
		for _, id := range sorted {
			f.ExpectEqual("the messages of "+id, getMessageIDs(f.getThread(id).Messages), []string{id})
			f.ExpectEqual("the threads of "+id, getThreadIDs(f.listThreads(spec.Actor{ID: id})), []string{id})
		}
		all := f.GetResult[spec.Page[spec.OwnedThread]](script.PageAllThreads{}).Items
		f.ExpectEqual("the order of ids", getOwnedThreadIDs(all), sorted)
	}},
	{"generated-ids", spec.RuleIDs, func(f *fixture) {
		f.ExpectEqual("the first id", f.GetResult[spec.Thread](build.NewThread("")).ID, "g1")
		f.expectRejected(spec.ErrNotFound, build.NewMessage("absent", ""))
		f.ExpectEqual("the id after a rejected call", f.GetResult[spec.Message](build.NewMessage("g1", "")).ID, "g2")
		f.RunCalls(build.NewThread("g3"))
		f.expectRejected(spec.ErrExists, build.NewThread(""))
		f.RunCalls(script.Configure{IDPrefix: new("\x00")})
		f.expectRejected(spec.ErrInvalid, build.NewThread(""))
	}},
	{"clock-and-zones", spec.RuleTimes, func(f *fixture) {
		getZonedTime := func(ms int64) time.Time { return getTime(ms).Add(999_999).In(time.FixedZone("", -7*3600)) }
		f.SetClock(getZonedTime(1))
		f.ExpectEqual("createdAt", f.GetResult[spec.Thread](build.NewThread("t")).CreatedAt, getTime(1))
		last := time.Date(9999, 12, 31, 23, 59, 59, 999e6, time.UTC)
		for _, sent := range []time.Time{getZonedTime(-3), time.Unix(0, 0), time.Unix(0, -1), last} {
			f.RunCalls(applyChange(build.NewMessage("t", ""), func(c *script.AppendMessage) { c.SentAt = sent }))
		}
		f.ExpectEqual("sentAt", mapSlice(f.getThread("t").Messages, func(m spec.Message) time.Time { return m.SentAt }),
			[]time.Time{getTime(-3), time.UnixMilli(0), time.UnixMilli(-1), last})
	}},
	{"zero-and-absent", spec.RuleAbsent, func(f *fixture) {
		f.RunCalls(build.NewThread("t"))
		for i, number := range []*int64{nil, new(int64(0))} {
			id, cost := formatID("r", i), (*spec.Cost)(number)
			f.RunCalls(build.NewRun(id),
				applyChange(build.NewMessage("t", id), func(c *script.AppendMessage) { c.RunID, c.ReasoningMs = id, number }),
				applyChange(build.NewUsage(id, 0), func(c *script.RecordUsage) { c.RunID, c.Cost, c.Usage.CacheReadTokens = id, cost, number }),
				applyChange(build.NewRunEnd(id, spec.RunCompleted), func(c *script.RecordRunEnd) { c.StepCount, c.TTFTMs, c.Cost = number, number, cost }))
			d := f.getRunDetail(id)
			f.ExpectEqual("the numbers", []*int64{
				d.Messages[0].ReasoningMs, d.Usage[0].Usage.CacheReadTokens, (*int64)(d.Usage[0].Cost), d.Run.StepCount, d.Run.TTFTMs, (*int64)(d.Run.Cost),
			}, slices.Repeat([]*int64{number}, 6))
		}
	}},
	{"malformed-arguments", spec.RuleValidation, func(f *fixture) {
		f.populateActor(ana, "")
		f.expectRejected(spec.ErrInvalid,
			build.NewThread("a\x00"), build.NewThread("\xff"), build.NewThread(strings.Repeat("a", spec.MaxIDBytes+1)),
			build.NewOwnedThread("new", ""), script.GetThread{},
			script.ListThreads{ActorRef: ana.ID, Limit: new(-1)}, script.LoadThreadForTurn{ThreadID: "t", MessageLimit: new(-1)},
			script.PageStreams{Size: -1}, script.ChunksSince{Stream: "s", From: -1},
			applyChange(build.NewMessage("t", "new"), func(c *script.AppendMessage) { c.Role = "robot" }),
			applyChange(build.NewMessage("t", "new"), func(c *script.AppendMessage) { c.ActionProposalOutcome = "\"\xff\"" }),
			applyChange(build.NewMessage("t", "new"), func(c *script.AppendMessage) { c.SentAt = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC) }),
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{}},
			build.NewUpdate("c", spec.Scope{}, spec.CallApproved), build.NewUpdate("c", spec.Scope{RunID: "r", ThreadID: "t"}, spec.CallApproved),
			script.PagePendingApprovals{}, script.PageRuns{}, build.NewRunEnd("r", spec.RunRunning),
			build.NewUsage("new", -1), build.NewUsage("new", spec.MaxCount+1),
			applyChange(build.NewUsage("new", 1), func(c *script.RecordUsage) { c.Cost = new(spec.MaxCost + 1) }),
			script.QuotaToday{ActorRef: ana.ID, Day: "2027-02-30"}, newBatchAt(newLongLived("s"), spec.MaxCount+1),
			script.OpenStream{ID: "new"}, script.Flush{StreamInput: newLongLived("s")}, script.PurgeThreads{},
		)
	}},
	{"invalid-before-too-large-before-state", spec.RuleValidation, func(f *fixture) {
		huge := build.NewTextMessage("absent", "m", strings.Repeat("x", spec.MaxRecordBytes+1))
		f.expectError(spec.ErrInvalid, applyChange(huge, func(c *script.AppendMessage) { c.Role = "" }),
			build.NewChunkBatch(newLongLived("s"), spec.Chunk{Text: huge.Content}, spec.Chunk{Offset: -1}))
		f.expectError(spec.ErrTooLarge, huge)
	}},
}

// expectTextRoundTrip writes text to each kind of record, and reads it through every path.
func (f *fixture) expectTextRoundTrip(text string) {
	f.RunCalls(applyChange(build.NewThread("t"), func(c *script.CreateThread) { c.Title = text }),
		applyChange(build.NewTextMessage("t", "m", text), func(c *script.AppendMessage) { c.FollowUps = []string{text} }),
		build.NewRun("r"), script.RecordRunEnd{RunID: "r", Status: spec.RunFailed, Error: text},
		build.NewChunkBatch(newLongLived("s"), spec.Chunk{Text: text}),
		build.NewTurnBatch(newLongLived("s"), spec.Turn{Role: spec.TurnUser, Content: []spec.Block{spec.TextBlock(text)}}))
	listed, message := f.listThreads(ana)[0], f.getThread("t").Messages[0]
	f.RunCalls(build.NewFork("t", "m", "copy"), build.NewMessage("t", "next"))
	f.ExpectEqual("the text", []string{
		listed.Title, listed.LastMessagePreview, message.Content, message.FollowUps[0], f.getWindow("copy", nil).Messages[0].Content,
		f.getRunDetail("r").Run.Error, f.GetResult[[]spec.Chunk](script.ReadChunks{Stream: "s"})[0].Text,
		*f.GetResult[[]spec.Turn](script.ReadTurns{Stream: "s"})[0].Content[0].Text,
	}, slices.Repeat([]string{text}, 8))
	f.ExpectEqual("byteLength", f.getStream("s").ByteLength, int64(len(text)))
}

// expectJSONRoundTrip stores value both as a top-level field and in a list element.
func (f *fixture) expectJSONRoundTrip(id string, value, expected spec.JSON) {
	f.RunCalls(applyChange(build.NewToolCall("m", id), func(c *script.RecordToolCall) { c.Input = value }),
		script.SetMessageToolResults{MessageID: "m", Results: []spec.ToolResult{{ID: id, Output: value}}})
	f.ExpectResult(script.ToolCallInput{ToolCallID: id, Scope: spec.InMessage("m")}, expected)
	f.ExpectEqual("the output", f.getThread("t").Messages[0].ToolResults[0].Output, expected)
}
