package history

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

// A plan has the calls of one history, for an empty store.
type plan struct {
	setup  []script.Step // run sequentially
	rounds []round
	// polledReads are repeated by an additional client for the duration of each round.
	polledReads []script.Call
	// rule, if set, is the rule that a failure reports.
	rule spec.Rule
}

// A round has the calls of each client. The clients start simultaneously and, if there
// are several, the store is exported when all have finished. That export fixes the
// order of their writes, which keeps the linearizability search short.
type round [][]script.Call

// An event is a call with its result.
type event struct {
	script.Step // At is always set
	client      int
	concurrent  bool
	start, end  int64 // on the history's logical clock
	result      script.Result
}

func (e event) isReadOnly() bool { return script.DescribeCall(e.Call).ReadOnly }

// A history is a list of events in the order of their return.
type history []event

// runPlan runs p, and checks the history that it recorded.
func runPlan(f *check.Fixture, handles handlePool, p plan) {
	r := &recorder{fixture: f, handles: handles}
	for _, step := range p.setup {
		if !step.At.IsZero() {
			f.SetClock(step.At)
		}
		r.addEvent(r.runCall(0, step.Call, false))
	}
	for i, calls := range p.rounds {
		if r.runRound(calls, p.polledReads); len(calls) > 1 {
			r.addEvent(r.runCall((i+1)%len(calls), script.Export{}, false))
		}
	}
	r.addEvent(r.runCall(0, script.Verify{}, false))
	slices.SortFunc(r.history, func(a, b event) int { return cmp.Compare(a.end, b.end) })
	check.AbortOnError(f.Context.Err())
	check.AbortOnError(checkHistory(f.Context, f.Env, r.history, p.rule, searchTimeout))
}

type recorder struct {
	fixture      *check.Fixture
	handles      handlePool
	logicalClock atomic.Int64
	mu           sync.Mutex
	history      history
}

func (r *recorder) runCall(client int, call script.Call, concurrent bool) event {
	e := event{Call: call, At: r.fixture.Now(), client: client, concurrent: concurrent, start: r.logicalClock.Add(1)}
	e.result = r.fixture.TryCallOn(r.handles.getHandle(client), call)
	e.end = r.logicalClock.Add(1)
	normalizeIDs(e.result.OK)
	return e
}

func (r *recorder) addEvent(e event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.history = append(r.history, e)
}

func (r *recorder) runRound(calls round, polledReads []script.Call) {
	var finishedCount atomic.Int64
	r.fixture.RunClients(len(calls)+1, func(client int) {
		if client == len(calls) {
			r.pollReads(client, polledReads, func() bool { return finishedCount.Load() == int64(len(calls)) })
			return
		}
		defer finishedCount.Add(1)
		for _, call := range calls[client] {
			r.addEvent(r.runCall(client, call, true))
		}
	})
}

// pollReads repeats reads until isDone, and records only those whose result changed.
// Omitting reads from a linearizable history leaves it linearizable.
func (r *recorder) pollReads(client int, reads []script.Call, isDone func() bool) {
	previous := make([]script.Result, len(reads))
	for ; len(reads) > 0 && !isDone(); time.Sleep(pollInterval) {
		for i, read := range reads {
			if e := r.runCall(client, read, true); oracle.CompareResults(e.result, previous[i]) != nil {
				previous[i] = e.result
				r.addEvent(e)
			}
		}
	}
}

// pollInterval keeps a polling client from starving the writers.
const pollInterval = 100 * time.Microsecond

// listSteps returns the history as a sequential script.
func (h history) listSteps() []script.Step {
	steps, now := []script.Step{initialStep}, initialStep.At
	for _, e := range h {
		if e.At.Equal(now) {
			e.At = time.Time{}
		} else {
			now = e.At
		}
		steps = append(steps, e.Step)
	}
	return steps
}
