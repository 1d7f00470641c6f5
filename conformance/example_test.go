package conformance_test

import (
	"context"
	"fmt"
	"log"
	"regexp"

	"github.com/agentstore/agentstore/backends/memory"
	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

// alwaysFirstStore has a bug: it reports every end of a run as the first.
type alwaysFirstStore struct{ spec.Store }

func (s alwaysFirstStore) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	_, err := s.Store.RecordRunEnd(ctx, end)
	return err == nil, err
}

func ExampleCheck() {
	target := conformance.Target{
		Name: "always-first",
		Open: func(_ context.Context, _ string, options ...spec.Option) (spec.Store, error) {
			store, err := memory.New(options...)
			return alwaysFirstStore{store}, err
		},
	}
	report, err := conformance.Check(context.Background(), target, conformance.Options{Filter: regexp.MustCompile("late-end")})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Results[0].Failure)
	// Output:
	// broken rule run/first-terminal-wins: The first end settles a run, and a later one changes no field.
	// recordRunEnd returned an unexpected result
	//   got:  true
	//   want: false
	//   seed: 0
	// script for agentstore replay:
	//   {"op":"configure","args":{"idPrefix":"g"},"at":"2027-01-02T09:00:00.000Z"}
	//   {"op":"recordRunEnd","args":{"runId":"r","status":"completed"}}
}
