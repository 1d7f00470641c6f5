package fault

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/conformance/internal/build"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/conformance/internal/workload"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A corruption changes the first row of one of the core's tables through the driver.
type corruption struct {
	table, column string // if column is empty, the row is deleted
	description   string
	change        func(driver.Value) driver.Value
}

func (c corruption) String() string {
	if c.column == "" {
		return "a row of " + c.table + " was deleted"
	}
	return fmt.Sprintf("%s.%s was %s", c.table, c.column, c.description)
}

// sampleSize is the number of invalid values that a default run tests on a persistent target.
const sampleSize = 16

// corruptionSetup writes a row to each table of readsByTable, under the ids that those reads use.
var corruptionSetup = workload.NewSetup(append([]script.Call{build.NewThread("ana")}, workload.NewTurnCalls("ana", 0)...)...)

// readsByTable has the calls through which an application reads each table.
var readsByTable = map[string][]script.Call{
	"threads":     {script.GetThread{ThreadID: "ana"}},
	"messages":    {script.GetThread{ThreadID: "ana"}, script.LoadThreadForTurn{ThreadID: "ana"}},
	"message_ids": {script.ThreadOfMessage{MessageID: "ana-0"}},
	"tool_calls":  {script.ToolCallOutcomes{Scope: spec.InMessage("ana-0"), ToolCallIDs: []string{"call0"}}},
	"runs":        {script.GetRun{RunID: "ana-0"}},
	"usage":       {script.ExportActor{ActorRef: "ana"}},
	"usage_days":  {script.UsageByDay{ActorRef: "ana", FromDay: "2027-01-01", ToDay: "2027-12-31"}},
	"genui_calls": {script.RunDetail{RunID: "ana-0"}},
	"streams":     {script.GetStream{Stream: "ana"}},
	"chunks":      {script.ReadChunks{Stream: "ana"}},
	"turns":       {script.ReadTurns{Stream: "ana"}},
}

// The columns whose domain is narrower than their type.
var (
	enumColumns = []string{"role", "status", "tool_type", "purpose", "cost_source", "mode", "outcome", "validity", "lifecycle"}
	jsonColumns = []string{"metadata", "input", "output", "payload"}
)

// newInvalidValue returns a value of the column's type that is outside its domain.
func newInvalidValue(column driver.Column) (value driver.Value, description string, ok bool) {
	switch {
	case slices.Contains(enumColumns, column.Name):
		return driver.String("unknown"), "set to an unknown constant", true
	case slices.Contains(jsonColumns, column.Name):
		return driver.String(`{"truncated":`), "set to malformed JSON", true
	case column.Type == driver.Blob:
		return driver.String("\xff\xff"), "set to undecodable bytes", true
	case column.Type == driver.Int:
		return driver.Integer(-1), "made negative", true
	case column.Type == driver.Time:
		return driver.Integer(math.MaxInt64 / 4096), "set past the year 9999", true
	}
	return driver.Value{}, "set to NULL", slices.Contains([]string{"title", "content", "transient", "durable", "remember", "model_id"}, column.Name)
}

// checkInvalidValues corrupts one value at a time. Each read must return corrupt or,
// if it does not need the value, its original result.
func checkInvalidValues(ctx context.Context, env *check.Env) error {
	return env.RunFixture(ctx, spec.RuleCorruption, func(f *check.Fixture) {
		setUpStore(f, driverLevel, corruptionSetup)
		var corruptions []corruption
		for _, table := range f.Driver.Schema.Tables {
			for i, column := range table.Columns {
				value, description, ok := newInvalidValue(column)
				if ok && readsByTable[table.Name] != nil && !slices.Contains(table.Primary().Columns, i) {
					corruptions = append(corruptions, corruption{table.Name, column.Name, description, func(driver.Value) driver.Value { return value }})
				}
			}
		}
		if !isExhaustive(env) {
			env.NewRand(0).Shuffle(len(corruptions), reflect.Swapper(corruptions))
			corruptions = corruptions[:sampleSize]
		}
		model := workload.NewOracle(corruptionSetup)
		injectCorruptions(f, corruptions, func(c corruption) {
			for _, step := range build.NewSteps(append(slices.Clone(readsByTable[c.table]), script.Export{})...) {
				if actual := f.TryStep(step); !errors.Is(actual.Err, spec.ErrCorrupt) {
					if difference := oracle.CompareResults(actual, model.RunStep(step).Result); difference != nil {
						f.ReportMismatch(step.Op()+" did not return corrupt", difference.Actual, spec.ErrCorrupt)
					}
				}
			}
		})
	})
}

// checkInconsistentRows writes valid values that contradict other rows, which only Verify can detect.
func checkInconsistentRows(ctx context.Context, env *check.Env) error {
	addToColumn := func(table, column string, delta int64) corruption {
		return corruption{table, column, fmt.Sprintf("changed by %+d", delta), func(v driver.Value) driver.Value { return driver.Integer(v.Int() + delta) }}
	}
	changeText := func(table, column string) corruption {
		return corruption{table, column, "changed", func(v driver.Value) driver.Value { return driver.String(v.Str() + "?") }}
	}
	corruptions := []corruption{
		addToColumn("threads", "messages", 1), addToColumn("streams", "chunk_count", 1), addToColumn("streams", "byte_length", 1),
		addToColumn("streams", "first_offset", 1), changeText("threads", "preview"),
		addToColumn("message_ids", "position", 1), changeText("message_ids", "thread_id"), changeText("messages", "id"),
		changeText("tool_calls", "message_id"), changeText("tool_calls", "requester"), addToColumn("tool_calls", "created_at", 1),
		addToColumn("threads", "next_call", -1), addToColumn("streams", "next_offset", -1),
		addToColumn("usage_days", "used_tokens", 1), addToColumn("usage_days", "cost_nano_usd", 1), addToColumn("usage", "input_tokens", 1),
	}
	for _, table := range []string{"threads", "messages", "message_ids", "media", "streams", "chunks", "usage", "usage_days"} {
		corruptions = append(corruptions, corruption{table: table})
	}
	return env.RunFixture(ctx, spec.RuleVerify, func(f *check.Fixture) {
		setUpStore(f, driverLevel, corruptionSetup)
		injectCorruptions(f, corruptions, func(corruption) {})
	})
}

// injectCorruptions applies each corruption, calls checkReads, requires Verify to
// report a problem, and reverts the corruption.
func injectCorruptions(f *check.Fixture, corruptions []corruption, checkReads func(corruption)) {
	for _, c := range corruptions {
		f.After = c.String()
		write := c.newWrite(f)
		if slices.Equal(write.Old, write.New) {
			continue
		}
		applyWrite(f, write)
		checkReads(c)
		result := f.TryCall(script.Verify{})
		if problems, _ := result.OK.([]spec.Problem); len(problems) == 0 {
			f.Failf("Verify reported no problem: %s", result)
		}
		applyWrite(f, driver.Write{Table: write.Table, Old: write.New, New: write.Old})
		f.RecordCase(1)
	}
	// This shows that Verify was not reporting an unrelated problem each time.
	f.After = "every corruption was reverted"
	workload.History{Applied: corruptionSetup}.ExpectState(f)
}

func (c corruption) newWrite(f *check.Fixture) (write driver.Write) {
	tables := f.Driver.Schema.Tables
	write.Table = tables[slices.IndexFunc(tables, func(table *driver.Table) bool { return table.Name == c.table })]
	f.ExpectSuccess("reading the row to corrupt", f.Driver.View(f.Context, func(reader driver.Reader) error {
		return reader.Scan(driver.Range{Index: write.Table.Primary(), Limit: 1}, func(row driver.Row) bool {
			write.Old = slices.Clone(row)
			return false
		})
	}))
	if write.Old == nil {
		f.Failf("table %s has no row to corrupt", c.table)
	}
	if c.column != "" {
		index := slices.IndexFunc(write.Table.Columns, func(column driver.Column) bool { return column.Name == c.column })
		write.New = slices.Clone(write.Old)
		write.New[index] = c.change(write.Old[index])
	}
	return write
}

func applyWrite(f *check.Fixture, write driver.Write) {
	err := f.Driver.Update(f.Context, func(w driver.Writer) error { return w.Apply([]driver.Write{write}, driver.Guards{}) })
	f.ExpectSuccess("writing through the driver", err)
}
