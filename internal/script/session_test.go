package script_test

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"uuid"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/internal/script"
	"github.com/agentstore/agentstore/spec"
)

func newSession(t *testing.T, url string) *script.Session {
	t.Helper()
	session, err := script.NewSession(t.Context(), func(ctx context.Context, options ...spec.Option) (spec.Store, error) {
		return backends.Open(ctx, url, options...)
	}, url != "memory:")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := session.Close(); err != nil {
			t.Error(err)
		}
	})
	return session
}

// assertReplayResults replays alternating lines: a call, then the expected prefix of its result.
func assertReplayResults(t *testing.T, callsAndResults string) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(callsAndResults), "\n")
	for _, url := range []string{"memory:", "sqlite:" + filepath.Join(t.TempDir(), "s.db")} {
		session := newSession(t, url)
		for i := 0; i < len(lines); i += 2 {
			var actual strings.Builder
			err := session.Replay(t.Context(), strings.NewReader(lines[i]), &actual)
			if expected := strings.TrimSpace(lines[i+1]); err != nil || !strings.HasPrefix(actual.String(), expected) {
				t.Errorf("%s: %s\n  actual %s (%v)\nexpected %s", url, lines[i], &actual, err, expected)
			}
		}
	}
}

func TestClockAndIDsPersistAcrossReopen(t *testing.T) {
	assertReplayResults(t, `
		{"op":"configure","args":{"idPrefix":"a"},"at":"2027-01-02T10:00+01:00"}
		{"ok":null}
		{"op":"createThread","args":{"actor":{"id":"ana"}}}
		{"ok":{"id":"a1","title":"New chat","transient":false,"createdAt":"2027-01-02T09:00:00.000Z"
		{"op":"reopen"}
		{"ok":null}
		{"op":"appendMessage","args":{"threadId":"a1","role":"user","content":""}}
		{"ok":{"id":"a2","role":"user","content":"","createdAt":"2027-01-02T09:00:00.000Z"}}
		{"op":"configure","args":{"idPrefix":"b"}}
		{"ok":null}
		{"op":"createThread","args":{"actor":{"id":"ana"}},"at":0}
		{"ok":{"id":"b1","title":"New chat","transient":false,"createdAt":"1970-01-01T00:00:00.000Z"`)
}

func TestIDsAreUUIDsUntilConfigured(t *testing.T) {
	create := script.CreateThread{Actor: spec.Actor{ID: "ana"}}
	result := newSession(t, "memory:").Do(t.Context(), script.Step{Call: create})
	thread, _ := result.OK.(spec.Thread)
	if id, err := uuid.Parse(thread.ID); err != nil || id[6]>>4 != 7 {
		t.Errorf("result = %s, expected a thread with a UUIDv7 id", result)
	}
}

func TestRetentionAppliesImmediatelyAndAfterReopen(t *testing.T) {
	assertReplayResults(t, `
		{"op":"transcript.flush","args":{"stream":"s","lifecycle":"ephemeral","source":{"nextOffset":0}},"at":1000}
		{"ok":0}
		{"op":"configure","args":{"ephemeralRetentionMs":-1}}
		{"error":"invalid"
		{"op":"configure","args":{"ephemeralRetentionMs":500}}
		{"ok":null}
		{"op":"transcript.ephemeralRetentionMs"}
		{"ok":500}
		{"op":"transcript.sweep","at":1500}
		{"ok":[]}
		{"op":"transcript.sweep","args":{"now":1501,"dryRun":true}}
		{"ok":["s"]}
		{"op":"transcript.sweep","args":{"now":"9999-12-31T23:00Z","dryRun":true}}
		{"ok":["s"]}
		{"op":"reopen"}
		{"ok":null}
		{"op":"transcript.sweep"}
		{"ok":[]}
		{"op":"transcript.sweep","at":1501}
		{"ok":["s"]}`)
}

func TestInvalidArgumentsReturnErrorResults(t *testing.T) {
	assertReplayResults(t, `
		{"op":"transcript.record","args":{"stream":"s","entries":[{"offset":0,"chunk":"a"},{"offset":1.5,"chunk":"b"}]}}
		{"error":"invalid","message":"agentstore: RecordChunks: invalid: entries/1/offset is not a whole number"}
		{"op":"transcript.record","args":{"stream":"s","entries":[{"chunk":"a"}]}}
		{"error":"invalid"
		{"op":"transcript.record","args":{"stream":"s","entries":[{"offset":-1,"chunk":"a"}]}}
		{"error":"invalid"
		{"op":"transcript.flush","args":{"stream":"s","lifecycle":"ephemeral"}}
		{"error":"invalid"
		{"op":"transcript.open","args":{"stream":"s","lifecycle":"forever"}}
		{"error":"invalid"
		{"op":"transcript.follow","args":{"stream":"s","from":0,"limit":-1}}
		{"error":"invalid"
		{"op":"sumUsage","args":{"rows":[{"inputTokens":1,"outputTokens":2,"costUsd":-1}]}}
		{"error":"invalid"
		{"op":"transcript.count"}
		{"ok":0}`)
}

func TestCustomCallResults(t *testing.T) {
	assertReplayResults(t, `
		{"op":"quotaToday","args":{"actorRef":"ana","day":"2027-01-02"}}
		{"ok":{"usedTokens":0}}
		{"op":"sumUsage","args":{"rows":[{"inputTokens":1,"outputTokens":2,"costUsd":0.1,"costSource":"estimate"},{"inputTokens":3,"outputTokens":4,"costUsd":0.2}]}}
		{"ok":{"usedTokens":10,"costUsd":0.3,"estimatedCostUsd":0.1}}
		{"op":"transcript.record","args":{"stream":"s","entries":[{"offset":2,"chunk":{"base64":"/w=="}}]}}
		{"ok":1}
		{"op":"transcript.follow","args":{"stream":"s","from":0,"limit":2}}
		{"ok":[{"offset":0,"chunk":"","skipped":2},{"offset":2,"chunk":{"base64":"/w=="}}]}`)
}

func TestReplayStopsAtSyntaxError(t *testing.T) {
	var results strings.Builder
	input := "\ufeff{\"op\":\"verify\"}\r\n\r\n{\"op\":\r\n{\"op\":\"verify\"}"
	err := newSession(t, "memory:").Replay(t.Context(), strings.NewReader(input), &results)
	if syntax, ok := errors.AsType[*script.SyntaxError](err); !ok || syntax.Line != 3 || results.String() != "{\"ok\":[]}\n" {
		t.Errorf("actual %q and %v, expected one result and an error at line 3", &results, err)
	}
}
