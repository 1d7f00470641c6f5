package main

import (
	"testing"

	"github.com/agentstore/agentstore/spec"
)

func TestRecoveryFinishesAbandonedRuns(t *testing.T) {
	r := run{id: "run", threadID: "thread", user: "ana"}
	claimThread := func(t *testing.T, a *agent) { requireNoError(t, a.claimThread(t.Context(), r, "hi")) }
	for _, testCase := range []struct {
		name           string
		setUp          func(*testing.T, *agent)
		expectedStatus spec.RunStatus
	}{
		{"before the claim", func(*testing.T, *agent) {}, spec.RunFailed},
		{"before the first token", claimThread, spec.RunFailed},
		{"while waiting for a decision", func(t *testing.T, a *agent) {
			claimThread(t, a)
			request, _ := getScriptedToolRequest("email")
			_, err := a.requestApproval(t.Context(), r, request)
			requireNoError(t, err)
		}, spec.RunFailed},
		{"after the reply was stored", func(t *testing.T, a *agent) {
			claimThread(t, a)
			_, err := a.store.AppendMessage(t.Context(), r.threadID, spec.MessageInput{ID: "run-last", Role: spec.RoleAssistant})
			requireNoError(t, err)
		}, spec.RunCompleted},
		{"after its thread was deleted", func(t *testing.T, a *agent) {
			claimThread(t, a)
			requireNoError(t, a.store.SoftDeleteThread(t.Context(), r.threadID))
		}, spec.RunFailed},
	} {
		t.Run(testCase.name, func(t *testing.T) {
			a, ctx, anaClient := newAgent(t), t.Context(), spec.Actor{ID: r.user}
			_, err := a.store.CreateThread(ctx, spec.ThreadInput{ID: r.threadID, Actor: anaClient})
			requireNoError(t, err)
			requireNoError(t, a.store.RecordRunStart(ctx, spec.RunStart{RunID: "another program's", ThreadID: "other", Actor: anaClient}))
			requireNoError(t, a.store.RecordRunStart(ctx, spec.RunStart{RunID: r.id, ThreadID: r.threadID, Actor: anaClient, AgentName: agentName}))
			testCase.setUp(t, a)

			requireNoError(t, a.recoverRuns(ctx))
			assertRunFinished(t, a.store, r, testCase.expectedStatus)
			otherRun, err := a.store.GetRun(ctx, "another program's")
			requireNoError(t, err)
			assertEqual(t, "another program's run", otherRun.Status, spec.RunRunning)
		})
	}
}

// assertRunFinished checks that r has status, one usage row, a completed stream, no claimed thread
// and no pending calls.
func assertRunFinished(t *testing.T, store spec.Store, r run, status spec.RunStatus) {
	t.Helper()
	detail, err := store.RunDetail(t.Context(), r.id)
	requireNoError(t, err)
	assertEqual(t, "run", detail.Run.Status, status)
	assertEqual(t, "usage rows", len(detail.Usage), 1)

	stream, err := store.GetStream(t.Context(), r.id)
	requireNoError(t, err)
	assertEqual(t, "stream", stream.Status, spec.StreamCompleted)

	_, err = store.ThreadHeldByRun(t.Context(), r.id)
	assertEqual(t, "ThreadHeldByRun error", spec.KindOf(err), spec.ErrNotFound)

	pendingCalls, err := store.PagePendingApprovals(t.Context(), spec.Inbox{Requester: r.user}, spec.PageRequest{})
	requireNoError(t, err)
	assertEqual(t, "pending calls", len(pendingCalls.Items), 0)
}
