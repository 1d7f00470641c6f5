package model_test

import (
	"testing"
	"time"

	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/spec"
)

// The scenarios test the model's results. This tests Clone and ComputeFingerprint.
func TestClonesAndFingerprints(t *testing.T) {
	empty, err := model.New().Open(spec.WithClock(func() time.Time { return time.Unix(1, 0) }))
	if err != nil {
		t.Fatal(err)
	}
	fingerprintRuns := func(parent string, runIDs ...string) [32]byte {
		store := empty.Clone()
		for _, runID := range runIDs {
			if err := store.RecordRunStart(t.Context(), spec.RunStart{RunID: runID, ThreadID: "t", Actor: spec.Actor{ID: "ana"}, ParentRunID: parent}); err != nil {
				t.Fatal(err)
			}
		}
		return store.ComputeFingerprint()
	}
	if fingerprintRuns("", "a", "b") != fingerprintRuns("", "b", "a") {
		t.Error("an unobservable insertion order changes the fingerprint")
	}
	if fingerprintRuns("p", "a", "b") == fingerprintRuns("p", "b", "a") {
		t.Error("the order of a run's children does not change the fingerprint")
	}
	if fingerprintRuns("", "a", "bc") == fingerprintRuns("", "ab", "c") {
		t.Error("different ids produce the same fingerprint")
	}
	if empty.ComputeFingerprint() != model.New().ComputeFingerprint() {
		t.Error("changing a clone changed the original")
	}
}
