package scenario

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/intercept"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

var callScenarios = []scenario{
	{"failed-call-changes-nothing", spec.RuleAtomicCall, func(f *fixture) {
		f.createThread("t", "m1", "g2")
		f.setTime(5)
		f.expectRejected(spec.ErrExists, build.NewFork("t", "g2", "copy")) // The second copied message gets an id that exists.
		f.expectRejected(spec.ErrInvalid, script.UpdateThread{ThreadID: "t", Patch: spec.ThreadPatch{Title: new("new"), Metadata: "{"}})
		f.expectRejected(spec.ErrNotFound, build.NewFork("t", "absent", "copy"), script.TruncateFrom{ThreadID: "t", MessageID: "absent"})
		f.RunCalls(build.NewThread("copy"), build.NewMessage("copy", "g1"))
	}},
	{"reads-change-nothing", spec.RulePureReads, func(f *fixture) {
		f.populateActor(ana, "")
		f.setTime(hour)
		f.expectUnchanged(func() { f.expectSameReads(f.runAllReads()) })
		f.expectUnchanged(func() { f.RunCalls(script.ChunksSince{Stream: "unknown"}, script.ReadTurns{Stream: "unknown"}) })
	}},
	{"changing-arguments-later", spec.RuleNoAliasing, func(f *fixture) {
		f.Recording = false
		f.RunCalls(build.NewThread("t"), build.NewRun("r"))
		for _, call := range []script.Call{
			script.AppendMessage{
				ThreadID:     "t",
				MessageInput: applyChange(newFullMessage("m"), func(m *spec.MessageInput) { m.ActionProposalOutcome = "{ }" }),
			},
			script.SetMessageToolResults{MessageID: "m", Results: []spec.ToolResult{{ID: "c", Output: "[ 1 ]"}}},
			script.SetMessageUI{MessageID: "m", UI: newFullMessage("m").UI},
			script.SetMessageFeedback{MessageID: "m", Feedback: &spec.Feedback{Value: spec.RatingUp}},
			script.UpdateThread{ThreadID: "t", Patch: spec.ThreadPatch{Title: new("title")}},
			applyChange(build.NewToolCall("m", "c"), func(c *script.RecordToolCall) { c.Confirmation = &spec.Confirmation{Title: "Pay?"} }),
			applyChange(build.NewUpdate("c", spec.InMessage("m"), spec.CallExecuted), func(c *script.UpdateToolCall) { c.ExecutionMs = new(int64(1)) }),
			applyChange(build.NewRunEnd("r", spec.RunCompleted), func(c *script.RecordRunEnd) { c.Cost = new(spec.Dollar) }),
			applyChange(build.NewUsage("u", 1), func(c *script.RecordUsage) { c.Usage = *newFullMessage("m").Usage }),
			newTelemetry(newGenuiCall("b"), applyChange(newGenuiCall("a"), func(g *spec.GenuiCall) { g.Cost = new(spec.Dollar) })),
			newBatchAt(newLongLived("s"), 2, 0, 2),
			newFlushAt(newLongLived("s"), 9, 5, 4),
			build.NewTurnBatch(newLongLived("s"), newFullTurn(1), newFullTurn(0)),
		} {
			serialized := script.Step{Call: call}.String()
			f.RunCalls(call)
			f.ExpectEqual("the argument after the call", script.Step{Call: call}.String(), serialized)
			f.expectNoAliasing(call)
		}
	}},
	{"changing-results", spec.RuleNoAliasing, func(f *fixture) {
		f.Recording = false
		f.populateActor(ana, "")
		f.expectNoAliasing(f.GetResult[any](script.AppendMessage{ThreadID: "t", MessageInput: newFullMessage("another")}))
		for _, call := range listAllReads() {
			first := f.TryCall(call)
			serialized := first.String()
			f.expectNoAliasing(first.OK)
			f.ExpectEqual("the second result of "+call.Op(), f.TryCall(call).String(), serialized)
		}
	}},
	{"errors-name-the-call", spec.RuleErrors, func(f *fixture) {
		const secret = "the-secret"
		f.createThread("t-1")
		for _, c := range []struct {
			call script.Call
			kind spec.Kind
			id   string
		}{
			{build.NewTextMessage("t-2", "", secret), spec.ErrNotFound, "t-2"},
			{applyChange(build.NewThread("t-1"), func(c *script.CreateThread) { c.Title = secret }), spec.ErrExists, "t-1"},
			{script.UpdateThread{ThreadID: "t-1", Patch: spec.ThreadPatch{Metadata: `{"` + secret}}, spec.ErrInvalid, "t-1"},
			{script.SetTitle{ThreadID: "t-1", Title: strings.Repeat(secret, spec.MaxRecordBytes/8)}, spec.ErrTooLarge, "t-1"},
			{script.GetRun{RunID: "r-1"}, spec.ErrNotFound, "r-1"},
			{build.NewChunkBatch(newLongLived("s-1"), spec.Chunk{Offset: -1, Text: secret}), spec.ErrInvalid, "s-1"},
		} {
			err := f.TryCall(c.call).Err
			detail, ok := errors.AsType[*spec.Error](err)
			if !ok || !errors.Is(err, c.kind) {
				f.ReportMismatch(c.call.Op()+" did not fail with a *spec.Error of the expected kind", script.Result{Err: err}, c.kind)
			}
			f.ExpectEqual("the error's Op and ID", []string{detail.Op, detail.ID}, []string{script.DescribeCall(c.call).Method, c.id})
			if strings.Contains(err.Error(), secret) {
				f.ReportMismatch("the error message quotes the caller's text", err.Error(), "no "+secret)
			}
		}
	}},
	{"ended-context", spec.RuleCancellation, func(f *fixture) {
		f.populateActor(ana, "")
		cancelled, cancel := context.WithCancel(f.Context)
		cancel()
		expired, cancel := context.WithDeadline(f.Context, time.Unix(0, 0))
		defer cancel()
		f.expectUnchanged(func() {
			f.expectAllCallsFail(cancelled, spec.KindCanceled)
			f.expectAllCallsFail(expired, spec.KindDeadline)
		})
	}},
	{"closed-store", spec.RuleClosed, func(f *fixture) {
		f.populateActor(ana, "")
		f.ExpectSuccess("Close", f.getStore().Close())
		f.expectAllCallsFail(f.Context, spec.ErrClosed)
		f.ExpectSuccess("the second Close", f.getStore().Close())
		f.Closed = true
	}},
}

// expectAllCallsFail runs valid calls, and then each method with zero arguments,
// because a closed store and a done context take precedence over validation.
func (f *fixture) expectAllCallsFail(ctx context.Context, kind spec.Kind) {
	calls := append(listAllReads(), build.NewMessage("t", "new"),
		build.NewRunEnd("r", spec.RunFailed), newBatchAt(newLongLived("s"), 7), build.NewErasure(ana.ID))
	for _, op := range script.ListOps() {
		if _, isMethod := reflect.TypeFor[spec.Store]().MethodByName(op.Method); isMethod && op.Method != "EphemeralRetention" {
			calls = append(calls, op.Zero)
		}
	}
	for _, call := range calls {
		f.CallCount.Add(1)
		_, err := script.RunCall(ctx, f.getStore(), call)
		f.ExpectErrorKind(call.Op(), err, kind)
	}
}

func (f *fixture) expectNoAliasing(value any) {
	before := f.TryCall(script.Export{}).String() // A string cannot alias the store's memory.
	zeroValue(reflect.ValueOf(value))
	f.ExpectEqual(fmt.Sprintf("the export after a %T was overwritten", value), f.TryCall(script.Export{}).String(), before)
}

// zeroValue zeroes everything that v references through pointers and slices.
func zeroValue(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		zeroValue(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			zeroValue(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() {
				zeroValue(value)
			}
		}
	}
	if v.CanSet() {
		v.SetZero()
	}
}

var reopenScenarios = []scenario{
	{"reopening-keeps-everything", spec.RuleDurable, func(f *fixture) {
		f.populateActor(ana, "")
		f.RunCalls(build.NewMessage("t", "gone"), script.TruncateFrom{ThreadID: "t", MessageID: "gone"})
		before := f.runAllReads()
		f.RunCalls(script.Reopen{})
		f.expectSameReads(before)
		f.RunCalls(build.NewMessage("t", "a"))
		f.expectIDs("the messages", getMessageIDs(f.getThread("t").Messages), "m a")
	}},
	{"order-survives-a-patch-and-reopening", spec.RuleMessageOrder, func(f *fixture) {
		ids := makeSlice(50, func(i int) string { return formatID("m", 7*i%50) })
		f.createThread("t", ids...)
		f.RunCalls(script.SetMessageToolResults{MessageID: ids[2], Results: []spec.ToolResult{{ID: "c"}}}, script.Reopen{})
		f.ExpectEqual("the order", getMessageIDs(f.getThread("t").Messages), ids)
	}},
	{"cleaning-up-after-a-dead-process", spec.RuleFailUnsettled, func(f *fixture) {
		f.createThread("t", "m")
		f.RunCalls(build.NewRun("r"), build.NewToolCall("m", "waiting"), newToolCallAs("m", "settled", spec.CallExecuted), script.Reopen{})
		f.expectIDs("the running runs", f.listRunIDs(spec.RunFilter{Status: spec.RunRunning}), "r")
		f.ExpectResult(script.FailUnsettledToolCalls{RunID: "r", Reason: "died"}, 1)
		f.ExpectResult(script.FailUnsettledToolCalls{RunID: "r", Reason: "died"}, 0)
		f.ExpectEqual("the settled call", f.getCallStatus("settled", spec.InRun("r")), spec.CallExecuted)
		f.ExpectResult(build.NewRunEnd("r", spec.RunFailed), true)
	}},
	{"must-exist", spec.RuleErrors, func(f *fixture) {
		f.Recording = false
		location := f.NewEmptyLocation()
		for range 2 { // The first attempt must not create a store.
			store, err := f.Env.Target.Open(f.Context, location, spec.MustExist())
			if err == nil {
				f.AddCleanup(store.Close)
			}
			f.ExpectErrorKind("opening a missing store with MustExist", err, spec.ErrNotFound)
		}
		f.ExpectSuccess("Close", f.OpenHandle(location).Close())
		f.OpenHandle(location, spec.MustExist())
	}},
}

// driverScenarios observe or change the rows that the driver returns to the core.
var driverScenarios = []scenario{
	{"unknown-role-in-storage", spec.RuleCorruption, func(f *fixture) {
		store := f.openInterceptedStore(func(row driver.Row) driver.Row {
			if i := slices.Index(row, driver.String("user")); i >= 0 {
				return slices.Replace(slices.Clone(row), i, i+1, driver.String("unknown"))
			}
			return row
		})
		f.RunCallsOn(store, build.NewThread("t"), build.NewMessage("t", "m"))
		for _, call := range []script.Call{script.GetThread{ThreadID: "t"}, script.LoadThreadForTurn{ThreadID: "t"}, script.Export{}} {
			f.ExpectErrorKind(call.Op(), f.TryCallOn(store, call).Err, spec.ErrCorrupt)
		}
	}},
	{"window-reads-few-rows", spec.RuleWindow, func(f *fixture) {
		countScannedRows := func(messageCount int) int64 {
			var rowCount atomic.Int64
			store := f.openInterceptedStore(func(row driver.Row) driver.Row { rowCount.Add(1); return row })
			f.RunCallsOn(store, build.NewThreadImport(messageCount))
			rowCount.Store(0)
			f.RunCallsOn(store, script.LoadThreadForTurn{ThreadID: "t", MessageLimit: new(10)})
			return rowCount.Load()
		}
		if shortCount, longCount := countScannedRows(20), countScannedRows(400); longCount > 2*shortCount {
			f.ReportMismatch("a window of 10 messages scans more rows in a thread of 400 than in one of 20", longCount, shortCount)
		}
	}},
}

// openInterceptedStore opens an empty store whose scanned rows pass through mapRow.
func (f *fixture) openInterceptedStore(mapRow func(driver.Row) driver.Row) spec.Store {
	f.Driver = &intercept.Driver{MapRow: mapRow}
	return f.openSecondStore()
}
