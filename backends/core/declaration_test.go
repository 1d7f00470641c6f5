package core_test

import (
	"cmp"
	"context"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/spec"
)

// These tests fail when a field or a table is added and export, import, erasure or
// verification omits it. A new field also needs a value in one of sampleScripts.

func newSampleStore(t *testing.T) (spec.Store, driver.Driver) {
	d := memory.Driver()
	return replaySamples(t, func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
		return core.Open(ctx, d, options...)
	}), d
}

func listRows(t *testing.T, d driver.Driver, table *driver.Table) (rows []driver.Row) {
	panicOnError(d.View(t.Context(), func(r driver.Reader) error {
		return r.Scan(driver.Range{Index: table.Primary()}, func(row driver.Row) bool {
			rows = append(rows, slices.Clone(row))
			return true
		})
	}))
	return rows
}

// markSetFields records, for the path of each leaf field of value, whether it is set.
func markSetFields(isSet map[string]bool, path string, value reflect.Value) {
	switch kind := value.Kind(); {
	case kind == reflect.Struct && value.Type() != reflect.TypeFor[time.Time]():
		for field, fieldValue := range value.Fields() {
			markSetFields(isSet, path+map[bool]string{false: "." + field.Name}[field.Anonymous], fieldValue)
		}
	case kind == reflect.Slice:
		markSetFields(isSet, path, reflect.Zero(value.Type().Elem()))
		for i := range value.Len() {
			markSetFields(isSet, path, value.Index(i))
		}
	case kind == reflect.Pointer && value.Type().Elem().Kind() == reflect.Struct:
		markSetFields(isSet, path, cmp.Or(value.Elem(), reflect.Zero(value.Type().Elem())))
	default:
		isSet[path] = isSet[path] || !value.IsZero()
	}
}

func TestEveryFieldIsStoredAndExported(t *testing.T) {
	store, _ := newSampleStore(t)
	isSet := make(map[string]bool)
	for record, err := range store.Export(t.Context()) {
		markSetFields(isSet, "Record", reflect.ValueOf(mustSucceed(record, err)))
	}
	derivedFields := regexp.MustCompile(`^Record\.(Thread\.LastMessagePreview$|Message\.Approvals\.)`)
	for path, ok := range isSet {
		if !ok && !derivedFields.MatchString(path) {
			t.Errorf("no exported record has %s set", path)
		}
	}
}

func TestImportRestoresEveryColumn(t *testing.T) {
	source, sourceDriver := newSampleStore(t)
	targetDriver := &interceptingDriver{Driver: memory.Driver()}
	target := openStore(t, targetDriver)
	panicOnError(target.Import(t.Context(), source.Export(t.Context())))

	if expected, actual := formatDump(source.Export(t.Context())), formatDump(target.Export(t.Context())); actual != expected {
		t.Errorf("the copy exports\n%s\nexpected\n%s", actual, expected)
	}
	for _, table := range core.GetSchema().Tables {
		expected, actual := listRows(t, sourceDriver, table), listRows(t, targetDriver, table)
		// An import chooses new nonces and block boundaries, which the exports above cover.
		isRewritten := table.Name == "streams" || table.Name == "chunks"
		if len(expected) == 0 || !isRewritten && !slices.EqualFunc(actual, expected, slices.Equal) {
			t.Errorf("the copy's table %s has rows %v, expected %v and at least one", table.Name, actual, expected)
		}
	}
}

func TestErasureEmptiesEveryTable(t *testing.T) {
	store, d := newSampleStore(t)
	actorRefs := regexp.MustCompile(`"actorRef":"([^"]+)"|"actor":\{"id":"([^"]+)"`).FindAllStringSubmatch(formatDump(store.Export(t.Context())), -1)
	for _, match := range actorRefs {
		mustSucceed(store.EraseActor(t.Context(), spec.Erasure{ActorRef: match[1] + match[2]}))
	}
	for _, stream := range mustSucceed(store.ListStreams(t.Context())) {
		if stream.ActorRef == "" {
			panicOnError(store.DeleteStream(t.Context(), stream.ID))
		}
	}
	tablesWithoutUserData := []string{"ranks", "jobs", "migrations"}
	for _, table := range core.GetSchema().Tables {
		if rows := listRows(t, d, table); len(rows) > 0 && !slices.Contains(tablesWithoutUserData, table.Name) {
			t.Errorf("table %s still has rows %v", table.Name, rows)
		}
	}
}

func TestVerifyReportsAnOrphanInEveryDependentTable(t *testing.T) {
	for _, table := range core.ListDependentTables() {
		store, d := newSampleStore(t)
		orphan := listRows(t, d, table)[0]
		orphan[table.Primary().Columns[0]] = driver.String("unknown")
		panicOnError(d.Update(t.Context(), func(w driver.Writer) error {
			return w.Apply([]driver.Write{{Table: table, New: orphan}}, driver.Guards{})
		}))
		if problems := mustSucceed(store.Verify(t.Context())); len(problems) != 1 || problems[0].Where != table.Name {
			t.Errorf("Verify returned %v, expected one problem in %s", problems, table.Name)
		}
	}
}
