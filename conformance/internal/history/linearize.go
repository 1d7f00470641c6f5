package history

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/agentstore/agentstore/conformance/internal/model"
	"github.com/agentstore/agentstore/conformance/internal/oracle"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func formatGeneratedID(number int64) string { return fmt.Sprint(generatedPrefix, number) }

// A state is the model after some calls. It is immutable.
type state struct {
	data        *model.Store
	idCount     int64
	fingerprint func() [sha256.Size]byte
}

func newState(data *model.Store, idCount int64) *state {
	return &state{data, idCount, sync.OnceValue(data.ComputeFingerprint)}
}

// applyEvent returns the model's result for e's call, and the next state.
func (s *state) applyEvent(e event) (oracle.ExpectedResult, *state) {
	data, idCount := s.data, s.idCount
	if !e.isReadOnly() {
		data = data.Clone()
	}
	handle, err := data.Open(
		spec.WithClock(func() time.Time { return e.At }),
		spec.WithIDs(func() string { idCount++; return formatGeneratedID(idCount) }))
	if err != nil {
		panic(err) // Only invalid options make Open fail.
	}
	result, err := script.RunCall(context.Background(), handle, e.Call)
	if err != nil {
		return oracle.ExpectedResult{Err: err, Rules: handle.GetAppliedRules()}, s
	}
	normalizeIDs(result)
	expected := oracle.ExpectedResult{OK: result, Rules: handle.GetAppliedRules()}
	if e.isReadOnly() {
		return expected, s
	}
	return expected, newState(data, idCount)
}

// normalizeIDs renumbers the generated message ids in result in order of appearance,
// because concurrent calls generate them in any order. No plan refers to such an id.
func normalizeIDs(result any) {
	newIDs := map[string]string{}
	normalizeMessage := func(m *spec.Message) {
		if !strings.HasPrefix(m.ID, generatedPrefix) {
			return
		}
		if newIDs[m.ID] == "" {
			newIDs[m.ID] = formatGeneratedID(int64(len(newIDs) + 1))
		}
		m.ID = newIDs[m.ID]
	}
	var messages []spec.Message
	switch result := result.(type) {
	case spec.ThreadDetail:
		messages = result.Messages
	case spec.TurnWindow:
		messages = result.Messages
	case spec.Page[spec.Message]:
		messages = result.Items
	case []spec.Record:
		for _, record := range result {
			if record.Message != nil {
				normalizeMessage(&record.Message.Message)
			}
		}
	}
	for i := range messages {
		normalizeMessage(&messages[i])
	}
}

var porcupineModel = porcupine.Model{
	Init: func() any { return newState(model.New(), 0) },
	Step: func(before, call, _ any) (bool, any) {
		e := call.(event)
		expected, next := before.(*state).applyEvent(e)
		return oracle.CompareResults(e.result, expected.Result) == nil, next
	},
	Equal: func(a, b any) bool { return a.(*state).fingerprint() == b.(*state).fingerprint() },
	Hash: func(s any) uint64 {
		fingerprint := s.(*state).fingerprint()
		return binary.BigEndian.Uint64(fingerprint[:])
	},
	DescribeOperation: func(call, _ any) string { return describeEvent(call.(event)) },
	DescribeState:     func(s any) string { return escapeMarkup(oracle.FormatValue(s.(*state).data.Records())) },
}

// searchTimeout bounds the linearizability search, which usually takes milliseconds.
const searchTimeout = 2 * time.Minute

func (h history) searchLinearization(timeout time.Duration) (porcupine.CheckResult, porcupine.LinearizationInfo) {
	operations := make([]porcupine.Operation, len(h))
	for i, e := range h {
		operations[i] = porcupine.Operation{ClientId: e.client, Input: e, Call: e.start, Return: e.end}
	}
	return porcupine.CheckOperationsVerbose(porcupineModel, operations, timeout)
}
