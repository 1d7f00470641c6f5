package mongo_test

import (
	"context"
	"testing"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/mongo"
	"github.com/agentstore/agentstore/spec"
)

// interceptingDriver calls beforeApply once, between an update's reads and its writes.
type interceptingDriver struct {
	driver.Driver
	beforeApply func()
}

func (d *interceptingDriver) Update(ctx context.Context, write func(driver.Writer) error) error {
	return d.Driver.Update(ctx, func(w driver.Writer) error { return write(interceptingWriter{w, d}) })
}

type interceptingWriter struct {
	driver.Writer
	d *interceptingDriver
}

func (w interceptingWriter) Apply(writes []driver.Write, guards driver.Guards) error {
	if hook := w.d.beforeApply; hook != nil {
		w.d.beforeApply = nil
		hook()
	}
	return w.Writer.Apply(writes, guards)
}

func TestFailUnsettledToolCallsSeesConcurrentUpdate(t *testing.T) {
	ctx, url := t.Context(), newEmptyLocation(t)
	d := &interceptingDriver{Driver: mongo.Driver(url)}
	interceptedStore, err := core.Open(ctx, d)
	requireNoError(t, err)
	defer interceptedStore.Close()
	otherStore, err := mongo.Open(ctx, url)
	requireNoError(t, err)
	defer otherStore.Close()
	for id, status := range map[string]spec.CallStatus{"a": spec.CallPendingApproval, "b": spec.CallProposed} {
		_, err = otherStore.CreateThread(ctx, spec.ThreadInput{ID: id, Actor: spec.Actor{ID: "ana"}})
		requireNoError(t, err)
		_, err = otherStore.AppendMessage(ctx, id, spec.MessageInput{ID: id, Role: spec.RoleAssistant})
		requireNoError(t, err)
		requireNoError(t, otherStore.RecordToolCall(ctx, spec.ToolCallStart{ToolCallID: id, MessageID: id, RunID: "r", ToolType: spec.ToolAction, Status: status}))
	}

	d.beforeApply = func() {
		_, err := otherStore.UpdateToolCall(ctx, spec.ToolCallUpdate{ToolCallID: "b", Scope: spec.InMessage("b"), Status: spec.CallPendingApproval})
		requireNoError(t, err)
	}
	// Both calls were pending in a committed state, so a serializable result includes both.
	if failedCount, err := interceptedStore.FailUnsettledToolCalls(ctx, "r", "gone"); failedCount != 2 || err != nil {
		t.Errorf("FailUnsettledToolCalls = %d, %v; expected 2", failedCount, err)
	}
}
