// Package conformance checks that a [spec.Store] satisfies every rule of the contract.
// It treats the store as a black box, so any implementation can be checked:
//
//	func TestConformance(t *testing.T) {
//		conformance.Run(t, conformance.Target{Name: "mine", Open: mine.Open, Persistent: true})
//	}
//
// Named scenarios test each rule with explicit values. Generated scripts then
// compare every result with an independent model. A failure names the rule, and
// includes a minimized script for "agentstore replay".
package conformance

import (
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/backends/driver"
	"github.com/agentstore/agentstore/conformance/internal/check"
	"github.com/agentstore/agentstore/conformance/internal/child"
	"github.com/agentstore/agentstore/spec"
)

// Target is a backend to be checked. The suite derives the applicable checks from
// its fields. Its functions are called concurrently.
type Target struct {
	Name string
	// Open opens the store at a location, creating it if there is none.
	Open func(ctx context.Context, location string, options ...spec.Option) (spec.Store, error)
	// Scratch returns a location without data, and a function that removes the
	// location, which must work after ctx is done. If Scratch is nil, a location
	// is a new path in a temporary directory.
	Scratch func(ctx context.Context) (location string, remove func() error, err error)
	// Unused is for a backend whose Scratch saves time by reusing an emptied store.
	// It returns a location where no store has existed, to check a first open.
	Unused func(ctx context.Context) (location string, remove func() error, err error)
	// Persistent means that a location retains its data when the store is closed.
	Persistent bool
	// Shared means that several handles and processes may open one location.
	Shared bool
	// Driver is for a backend that is built on package core. The suite uses it to
	// inject faults and to corrupt stored values.
	Driver func(location string) driver.Driver
}

// Run checks a target, with each check as a subtest. The environment can change
// the [Options]: AGENTSTORE_SEED (1 unless set), AGENTSTORE_CHECKS,
// AGENTSTORE_HISTORIES, AGENTSTORE_KILLS and AGENTSTORE_LARGE=1.
//
// For a persistent target, Run starts the test again in child processes, which
// it kills. See [ServeChild] if the test does anything expensive before Run.
func Run(t *testing.T, target Target) {
	t.Helper()
	options := Options{
		Seed:      getEnvUint(t, "AGENTSTORE_SEED", 1),
		Checks:    int(getEnvUint(t, "AGENTSTORE_CHECKS", 0)),
		Histories: int(getEnvUint(t, "AGENTSTORE_HISTORIES", 0)),
		Kills:     int(getEnvUint(t, "AGENTSTORE_KILLS", 0)),
		Command:   getTestCommand(t),
		Large:     getEnvUint(t, "AGENTSTORE_LARGE", 0) != 0,
	}
	_, err := runSuite(t.Context(), target, options, func(name string, check func() Result) {
		t.Run(name, func(t *testing.T) {
			switch result := check(); result.Status {
			case Failed:
				t.Error(result.Failure)
			case NotApplicable:
				t.Skip(result.Reason)
			}
		})
	})
	if err != nil {
		t.Fatal(err)
	}
}

func getEnvUint(t *testing.T, variable string, defaultValue uint64) uint64 {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" {
		return defaultValue
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s is %q, expected a non-negative integer", variable, text)
	}
	return value
}

// ServeChild returns immediately, unless the suite started this process as a child
// for a crash or multi-process check. In that case it runs the child's calls on the
// target with the requested Name, using only its Open, and exits.
//
// [Run] and [Check] call it themselves. Call it earlier so that children skip
// expensive initialization, such as starting a server.
func ServeChild(targets ...Target) {
	name, isChild := child.GetRequestedTarget()
	for _, target := range targets {
		if isChild && target.Name == name {
			child.ServeTarget(check.Target(target))
		}
	}
}

// getTestCommand returns the command line that runs only t.
func getTestCommand(t *testing.T) []string {
	levels := strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")
	return []string{os.Args[0], "-test.run=^" + levels + "$"}
}
