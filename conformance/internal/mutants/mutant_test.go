package mutants

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/agentstore/agentstore/backends/core"
	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/backends/sqlite"
	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

// A mutant is a backend with one bug.
type mutant struct {
	conformance.Target
	violatedRule spec.Rule
	trigger      triggerKind
}

// A triggerKind is the condition under which a bug is observable.
type triggerKind string

const (
	triggerSequential triggerKind = "in sequence"
	triggerRace       triggerKind = "in a race"
	triggerFault      triggerKind = "in a fault"
	triggerCrash      triggerKind = "in a crash"
)

func listMutants() []mutant {
	return slices.Concat(callMutants, valueMutants, threadMutants, messageMutants, toolCallMutants, runMutants, usageMutants,
		transcriptMutants, pagingMutants, retentionMutants, transferMutants, raceMutants, crashMutants)
}

// baseStore is the correct store that a mutant wraps, with the mutant's own state.
type baseStore struct {
	spec.Store
	config spec.Config
	state  sync.Map
	mu     sync.Mutex
}

func loadState[T any](base *baseStore, key any) (T, bool) {
	stored, _ := base.state.Load(key)
	value, ok := stored.(T)
	return value, ok
}

type storeWrapper interface {
	~struct{ *baseStore }
	spec.Store
}

// newMutant returns a mutant of the memory backend.
func newMutant[W storeWrapper](violatedRule spec.Rule) mutant {
	return newMutantWithDriver[W](violatedRule, func(string) driver.Driver { return memory.Driver() })
}

// newSQLiteMutant returns a mutant of the SQLite backend, for a bug that only another handle
// or process can observe.
func newSQLiteMutant[W storeWrapper](violatedRule spec.Rule) mutant {
	m := newMutantWithDriver[W](violatedRule, sqlite.Driver)
	m.Persistent, m.Shared = true, true
	return m
}

func newMutantWithDriver[W storeWrapper](violatedRule spec.Rule, newDriver func(location string) driver.Driver) mutant {
	open := func(ctx context.Context, location string, options ...spec.Option) (spec.Store, error) {
		store, err := core.Open(ctx, newDriver(location), options...)
		if err != nil {
			return nil, err
		}
		config, err := spec.Configure(options...)
		return W{&baseStore{Store: store, config: config}}, err
	}
	return mutant{conformance.Target{Name: reflect.TypeFor[W]().Name(), Open: open, Driver: newDriver}, violatedRule, triggerSequential}
}

// newDriverMutant returns a mutant of a driver, which may wrap a correct one.
func newDriverMutant[D driver.Driver](violatedRule spec.Rule, newDriver func(location string) D) mutant {
	m := newMutantWithDriver[unmodifiedStore](violatedRule, func(location string) driver.Driver { return newDriver(location) })
	m.Name = reflect.TypeFor[D]().Elem().Name()
	return m
}

// unmodifiedStore has no bug.
type unmodifiedStore struct{ *baseStore }

func (m mutant) setTrigger(trigger triggerKind) mutant {
	m.trigger = trigger
	return m
}

func (m mutant) setPersistent() mutant {
	m.Persistent = true
	return m
}

// simulateRoundTrip sleeps for the time between two database requests, so that other calls can interleave.
func simulateRoundTrip() { time.Sleep(time.Millisecond) }

// editItems returns a copy of items with change applied to each.
func editItems[T any](items []T, change func(*T)) []T {
	items = slices.Clone(items)
	for i := range items {
		change(&items[i])
	}
	return items
}

// exportRecords returns an export, or as much of it as could be read.
func (h *baseStore) exportRecords(ctx context.Context) (all []spec.Record) {
	for record, err := range h.Export(ctx) {
		if err == nil {
			all = append(all, record)
		}
	}
	return all
}

// filterItems yields the errors of a sequence, and the items that keep accepts.
func filterItems[T any](items iter.Seq2[T, error], keep func(*T) bool) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item, err := range items {
			if (err != nil || keep(&item)) && !yield(item, err) {
				return
			}
		}
	}
}
