package gen

import (
	"cmp"
	"reflect"

	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// correlateArguments adjusts a call whose fields were drawn independently, so that they
// usually are consistent with each other and with the stored records.
func (g *generator) correlateArguments(call any) {
	switch c := call.(type) {
	case *script.ForkThread:
		g.selectMessage(&c.ThreadID, &c.FromMessageID)
	case *script.PageMessages:
		if c.PastMessageID != "" {
			g.selectMessage(&c.ThreadID, &c.PastMessageID)
		}
	case *script.AppendMessage:
		if g.drawChance(10) {
			g.selectMessage(&c.ThreadID, &c.ID)
		}
	case *script.ClearActiveStream:
		g.selectActiveRun(&c.ThreadID, &c.RunID)
	case *script.ClaimActiveStream:
		g.selectActiveRun(&c.ThreadID, &c.Replacing)
	case *script.RecordToolCall:
		c.ToolCallID = drawChoice(g, g.idPools[calls]...)
		c.Status = drawChoice(g, spec.CallPendingApproval, spec.CallPendingApproval, spec.CallProposed, c.Status)
	case *script.UpdateToolCall:
		currentStatus := g.selectToolCall(&c.ToolCallID, &c.Scope)
		c.Status = drawChoice(g, spec.CallApproved, c.Status, c.Status)
		if c.IfStatus != "" {
			c.IfStatus = drawChoice(g, currentStatus, c.IfStatus)
		}
	case *script.RecordRunStart:
		g.correlateRunStart(&c.RunStart)
	case *script.RecordRunEnd:
		if c.Status == spec.RunRunning && g.drawChance(85) {
			c.Status = spec.RunCompleted
		}
	case *script.RecordUsage:
		c.ID = drawChoice(g, c.ID, g.drawExistingID(others))
	case *script.OpenStream:
		g.selectStream(&c.StreamInput, spec.LongLived)
	case *script.RecordChunks:
		g.selectStream(&c.StreamInput, "")
	case *script.RecordTurns:
		g.selectStream(&c.StreamInput, "")
	case *script.Flush:
		g.correlateFlush(c)
	case *script.Sweep:
		if !c.Now.IsZero() && c.Now.Year() < 9999 {
			c.Now = c.Now.Add(g.retention)
		}
	case *script.Import:
		c.Records = g.state.records[:min(len(g.state.records), 1)] // rejected unless the store is empty
	default:
		threadID, messageID := findField[string](call, "ThreadID"), findField[string](call, "MessageID")
		if scope := findField[spec.Scope](call, "Scope"); scope != nil {
			g.selectToolCall(cmp.Or(findField[string](call, "ToolCallID"), new("")), scope)
		} else if threadID != nil && messageID != nil {
			g.selectMessage(threadID, messageID)
		}
	}
}

// findField returns the address of a field of *call, or nil if it has none of that name and type.
func findField[T any](call any, name string) (address *T) {
	if field := reflect.ValueOf(call).Elem().FieldByName(name); field.IsValid() {
		address, _ = reflect.TypeAssert[*T](field.Addr())
	}
	return address
}

func (g *generator) selectMessage(threadID, messageID *string) {
	if len(g.state.messages) > 0 && g.drawChance(85) {
		message := drawChoice(g, g.state.messages...)
		*threadID, *messageID = message.ThreadID, message.ID
	}
}

func (g *generator) selectActiveRun(threadID, runID *string) {
	if len(g.state.threads) > 0 && g.drawChance(50) {
		if thread := drawChoice(g, g.state.threads...); thread.ActiveRunID != "" {
			*threadID, *runID = thread.ID, thread.ActiveRunID
		}
	}
}

// selectToolCall sets the id and scope to those of an existing tool call, and returns its
// status, or "" if it selects none.
func (g *generator) selectToolCall(toolCallID *string, scope *spec.Scope) spec.CallStatus {
	if len(g.state.calls) == 0 || g.drawChance(12) {
		return ""
	}
	call := drawChoice(g, g.state.calls...)
	*toolCallID, *scope = call.ToolCallID, drawChoice(g, spec.InMessage(call.MessageID), spec.InThread(call.ThreadID), spec.Scope{Everywhere: true})
	if call.RunID != "" && g.drawChance(30) {
		*scope = spec.InRun(call.RunID)
	}
	return call.Status
}

func (g *generator) correlateRunStart(start *spec.RunStart) {
	switch {
	case len(g.state.runs) > 0 && g.drawChance(15):
		run := drawChoice(g, g.state.runs...)
		start.RunID, start.ThreadID, start.Actor.ID = run.RunID, run.ThreadID, drawChoice(g, run.ActorRef, start.Actor.ID)
	case g.drawChance(85):
		start.RunID = g.drawUnusedID(runs)
	}
}

// selectStream usually sets the lifecycle of the existing stream.
func (g *generator) selectStream(input *spec.StreamInput, defaultLifecycle spec.Lifecycle) {
	input.ID = drawChoice(g, input.ID, drawChoice(g, g.idPools[streams]...))
	if stream := g.state.streams[input.ID]; stream != nil && g.drawChance(85) {
		input.Lifecycle = stream.Lifecycle
	} else {
		input.Lifecycle = drawChoice(g, defaultLifecycle, spec.LongLived, spec.Ephemeral)
	}
}

func (g *generator) correlateFlush(flush *script.Flush) {
	g.selectStream(&flush.StreamInput, spec.Ephemeral)
	if flush.Source != nil && g.drawChance(4) {
		flush.Source.NextOffset = spec.MaxCount + 1
	}
}

// recordNextPage records the call that requests the page after result.
func (g *generator) recordNextPage(call script.Call, result any) {
	if page := reflect.ValueOf(result); page.Kind() == reflect.Struct {
		if next := page.FieldByName("Next"); next.IsValid() && !next.IsZero() {
			g.nextPageCalls = append(g.nextPageCalls, replaceCursor(call, next))
		}
	}
}

// drawNextPageCall returns a call with a cursor that may be stale, or from another list.
func (g *generator) drawNextPageCall() script.Call {
	call := drawChoice(g, g.nextPageCalls...)
	if g.drawChance(10) {
		return replaceCursor(call, reflect.ValueOf(drawChoice(g, g.nextPageCalls...)).FieldByName("Cursor"))
	}
	return call
}

func replaceCursor(call script.Call, cursor reflect.Value) script.Call {
	changed := model.CopyValue(reflect.ValueOf(call))
	changed.FieldByName("Cursor").Set(cursor)
	return changed.Interface().(script.Call)
}
