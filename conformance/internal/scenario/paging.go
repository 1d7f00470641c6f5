package scenario

import (
	"slices"

	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var pagingScenarios = []scenario{
	{"pages-at-one-instant", spec.RulePaging, func(f *fixture) {
		const rowCount = 130
		ids := makeSlice(rowCount, func(i int) string { return formatID("x", i) })
		descending := applyChange(slices.Clone(ids), func(ids *[]string) { slices.Reverse(*ids) })
		f.importFromModel(func(source spec.Store) {
			for _, id := range ids {
				f.RunCallsOn(source, build.NewThread(id), build.NewMessage(ids[0], id),
					build.NewToolCall(ids[0], id), build.NewRun(id), newBatchAt(newLongLived(id)))
			}
		})
		f.expectPages(descending, getThreadIDs, func(p spec.PageRequest) script.Call { return script.PageThreads{ActorRef: ana.ID, PageRequest: p} })
		f.expectPages(ids, getStreamIDs, func(p spec.PageRequest) script.Call { return script.PageStreams{PageRequest: p} })
		f.expectPages(ids, getMessageIDs, func(p spec.PageRequest) script.Call {
			return script.PageMessages{ThreadID: ids[0], PageRequest: p}
		})
		f.expectPages(descending, getRunIDs, func(p spec.PageRequest) script.Call {
			return script.PageRuns{ThreadID: "t", PageRequest: p}
		})
		f.expectPages(ids, getOwnedThreadIDs, func(p spec.PageRequest) script.Call { return script.PageAllThreads{PageRequest: p} })
		f.expectPages(ids, getPendingIDs, func(p spec.PageRequest) script.Call {
			return script.PagePendingApprovals{Approver: build.Approver, PageRequest: p}
		})
		f.ExpectEqual("a list without a limit", getThreadIDs(f.listThreads(ana)), descending[:50])
		f.ExpectEqual("a page without a size", getStreamIDs(f.GetResult[spec.Page[spec.Stream]](script.PageStreams{}).Items), ids[:50])
	}},
	{"pages-in-both-directions", spec.RulePaging, func(f *fixture) {
		f.createThread("t", "m1", "m2", "m3", "m4", "m5", "m6")
		backward := spec.MessageQuery{ThreadID: "t", Backward: true, PastMessageID: "m5"}
		page := f.getMessagePage(backward, spec.PageRequest{Size: 2})
		f.expectIDs("the two before m5", getMessageIDs(page.Items), "m3 m4")
		page = f.getMessagePage(backward, spec.PageRequest{Size: 2, Cursor: page.Next})
		f.expectIDs("the two before m3", getMessageIDs(page.Items), "m1 m2")
		f.ExpectEqual("the cursor of a last page that is full", page.Next, spec.Cursor(""))
		f.expectIDs("the two after m2",
			getMessageIDs(f.getMessagePage(spec.MessageQuery{ThreadID: "t", PastMessageID: "m2"}, spec.PageRequest{Size: 2}).Items), "m3 m4")
		f.expectRejected(spec.ErrNotFound, script.PageMessages{ThreadID: "t", PastMessageID: "absent"})
	}},
	{"cursor-keeps-its-place", spec.RuleStableCursor, func(f *fixture) {
		f.RunCalls(build.NewThread("a"), build.NewThread("c"), build.NewThread("d"), build.NewThread("e"))
		next := spec.PageRequest{Cursor: f.GetResult[spec.Page[spec.Thread]](script.PageThreads{ActorRef: ana.ID, Size: 2}).Next}
		f.RunCalls(script.SoftDeleteThread{ThreadID: "d"}, build.NewThread("b"), build.NewThread("f"), build.NewThread("g"))
		f.expectIDs("the rest", getThreadIDs(f.GetResult[spec.Page[spec.Thread]](script.PageThreads{ActorRef: ana.ID, PageRequest: next}).Items), "c b a")
		f.expectRejected(spec.ErrInvalid, script.PageStreams{PageRequest: next}, script.PageAllThreads{PageRequest: next},
			script.PageStreams{Cursor: "nonsense"})

		f.createThread("t", "m1", "m2", "m3")
		forward := spec.MessageQuery{ThreadID: "t", PastMessageID: "m1"}
		next.Cursor = f.getMessagePage(forward, spec.PageRequest{Size: 1}).Next
		f.RunCalls(script.TruncateFrom{ThreadID: "t", MessageID: "m1"}, build.NewMessage("t", "new"))
		f.expectIDs("the messages after a truncated message", getMessageIDs(f.getMessagePage(forward, next).Items), "new")
	}},
}

// expectPages reads a list in pages of 64, and compares their ids with expected.
func (f *fixture) expectPages[T any](expected []string, getIDs func([]T) []string, newCall func(spec.PageRequest) script.Call) {
	pageRequest := spec.PageRequest{Size: 64}
	for pageIDs := range slices.Chunk(expected, pageRequest.Size) {
		page := f.GetResult[spec.Page[T]](newCall(pageRequest))
		f.ExpectEqual("a page of "+newCall(pageRequest).Op(), getIDs(page.Items), pageIDs)
		pageRequest.Cursor = page.Next
	}
	f.ExpectEqual("the last page's cursor", pageRequest.Cursor, spec.Cursor(""))
}

// importFromModel populates a model and imports it, which is faster than a call for each row.
func (f *fixture) importFromModel(populate func(source spec.Store)) {
	source, err := model.New().Open(spec.WithClock(f.Now))
	f.ExpectSuccess("opening a model", err)
	populate(source)
	f.RunCalls(script.Import{Records: source.Records()})
}

func (f *fixture) getMessagePage(query spec.MessageQuery, page spec.PageRequest) spec.Page[spec.Message] {
	return f.GetResult[spec.Page[spec.Message]](script.PageMessages{MessageQuery: query, PageRequest: page})
}

func getOwnedThreadIDs(threads []spec.OwnedThread) []string {
	return mapSlice(threads, func(t spec.OwnedThread) string { return t.ID })
}

func getPendingIDs(calls []spec.PendingApproval) []string {
	return mapSlice(calls, func(p spec.PendingApproval) string { return p.ToolCallID })
}
