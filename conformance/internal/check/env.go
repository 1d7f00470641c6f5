package check

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/agentstore/agentstore/spec"
)

// The timeouts after which a call counts as hung. They are long, because the suite
// checks results and never speed.
const (
	CallTimeout = 30 * time.Second // for a small call
	LongTimeout = 4 * CallTimeout  // for a large change, or the recovery from one
)

// Env has the settings and counters of one run of one check. It is safe for concurrent use.
type Env struct {
	Target Target
	Name   string // of the check, with its kind
	Seed   uint64
	Checks int // the number of cases; 0 selects the check's default
	Large  bool

	Histories int      // the total over all checks; 0 selects the default
	Kills     int      // the total over all checks; 0 selects the default
	Command   []string // starts this program again as a child

	mu     sync.Mutex
	counts Counts
}

// Counts has the numbers of cases, calls and exercised rules of a check.
type Counts struct {
	Cases, Calls int
	Rules        map[string]int
}

// GetCaseCount returns the number of cases to generate.
func (e *Env) GetCaseCount(defaultCount int) int { return cmp.Or(e.Checks, defaultCount) }

// GetCaseSeed returns the seed of a case, which differs between checks.
func (e *Env) GetCaseSeed(index int) uint64 {
	hash := fnv.New64a()
	fmt.Fprint(hash, index, " ", e.Seed, " ", e.Name)
	return hash.Sum64()
}

// NewRand returns the random number generator of a case.
func (e *Env) NewRand(index int) *rand.Rand { return rand.New(rand.NewPCG(e.GetCaseSeed(index), 0)) }

// AddCounts adds to the numbers of finished cases and calls.
func (e *Env) AddCounts(cases, calls int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.counts.Cases += cases
	e.counts.Calls += calls
}

// RecordRules increments the number of times that each rule was exercised.
func (e *Env) RecordRules(rules ...spec.Rule) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.counts.Rules == nil {
		e.counts.Rules = map[string]int{}
	}
	for _, rule := range rules {
		e.counts.Rules[rule.Name]++
	}
}

// GetCounts returns a copy of the counts.
func (e *Env) GetCounts() Counts {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Counts{e.counts.Cases, e.counts.Calls, maps.Clone(e.counts.Rules)}
}

// LocationFactory is the type of conformance.Target's Scratch and Unused.
type LocationFactory = func(context.Context) (location string, remove func() error, err error)

func newTemporaryLocation(context.Context) (location string, remove func() error, err error) {
	directory, err := os.MkdirTemp("", "agentstore-conform-")
	return filepath.Join(directory, "store"), func() error { return os.RemoveAll(directory) }, err
}
