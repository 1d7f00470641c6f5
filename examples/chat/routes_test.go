package main

import (
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentstore/agentstore/spec"
)

func newDecisionForm(s spec.CallStatus) url.Values { return url.Values{"decision": {string(s)}} }

// raceRequests makes requestCount concurrent calls, and returns the index of the only one that
// succeeded. The others must return a conflict.
func raceRequests(t *testing.T, requestCount int, call func(i int) (status int)) (successIndex int) {
	t.Helper()
	statuses := make([]int, requestCount)
	var requests sync.WaitGroup
	for i := range requestCount {
		requests.Go(func() { statuses[i] = call(i) })
	}
	requests.Wait()
	counts := map[int]int{}
	for i, status := range statuses {
		if counts[status]++; status == http.StatusOK {
			successIndex = i
		}
	}
	if counts[http.StatusOK] != 1 || counts[http.StatusConflict] != requestCount-1 {
		t.Fatalf("statuses = %v, expected one success and the rest conflicts", statuses)
	}
	return successIndex
}

func TestReplyResumesFromLastEventID(t *testing.T) {
	a := newAgent(t)
	a.tokenInterval = 2 * time.Millisecond
	anaClient := serveAgent(t, a)
	const prompt = "lines\r\n\nevent: end\n\ndata: 100%d <b>"
	threadID, runID := anaClient.startChat(prompt)

	replyPrefix, lastID := anaClient.readReply(runID, "", 3)
	assertEqual(t, "id of the third event", lastID, "2")
	replySuffix, lastID := anaClient.readReply(runID, lastID, allEvents)
	fullReply := strings.Join(getScriptedReply(prompt, nil), "")
	assertEqual(t, "streamed reply", replyPrefix+replySuffix, fullReply)
	assertEqual(t, "stored reply", anaClient.getLastMessage(threadID).Content, fullReply)

	remainder, _ := anaClient.readReply(runID, lastID, allEvents)
	assertEqual(t, "reply after its last event", remainder, "")
}

func TestSweptReplyIsNotFound(t *testing.T) {
	a := newAgent(t)
	anaClient := serveAgent(t, a)
	_, runID := anaClient.startChat("hi")
	a.activeRuns.Wait()
	_, err := a.store.Sweep(t.Context(), spec.Sweep{Now: time.Now().Add(2 * spec.DefaultRetention)})
	requireNoError(t, err)
	assertEqual(t, "status", anaClient.getStatus("/runs/"+runID+"/reply", nil), http.StatusNotFound)
}

func TestOneConcurrentDecisionIsApplied(t *testing.T) {
	a := newAgent(t)
	anaClient := serveAgent(t, a)
	expectedStatuses := map[spec.CallStatus]spec.CallStatus{spec.CallApproved: spec.CallExecuted, spec.CallRejected: spec.CallRejected}
	for _, decisions := range [][]spec.CallStatus{
		{spec.CallApproved, spec.CallApproved},
		{spec.CallRejected, spec.CallRejected},
		{spec.CallApproved, spec.CallRejected},
	} {
		_, runID, path := anaClient.startToolRun()
		appliedDecision := decisions[raceRequests(t, 8, func(i int) int { return anaClient.getStatus(path, newDecisionForm(decisions[i%2])) })%2]
		reply, _ := anaClient.readReply(runID, "", allEvents)
		assertEqual(t, "the reply reports an email", strings.Contains(reply, "pretended"), appliedDecision == spec.CallApproved)

		detail, err := a.store.RunDetail(t.Context(), runID)
		requireNoError(t, err)
		assertEqual(t, "call", detail.ToolCalls[0].Status, expectedStatuses[appliedDecision])
		assertEqual(t, "the tool ran", detail.ToolCalls[0].Output != "", appliedDecision == spec.CallApproved)
		assertEqual(t, "denied", detail.Messages[1].ToolResults[0].Denied, appliedDecision == spec.CallRejected)
	}
}

func TestUndecidedCallExpires(t *testing.T) {
	a := newAgent(t)
	a.approvalTimeout = 0
	anaClient := serveAgent(t, a)
	threadID, runID := anaClient.startChat("email")
	reply, _ := anaClient.readReply(runID, "", allEvents)
	assertEqual(t, "reply", reply, "Nobody decided in time, so I sent nothing.")
	requestMessage := fetchJSON[spec.ThreadDetail](anaClient, "/threads/"+threadID, nil).Messages[1]
	assertEqual(t, "approval", requestMessage.Approvals[0].Status, spec.ApprovalExpired)
	assertEqual(t, "late approval", anaClient.getStatus("/messages/"+requestMessage.ID+"/calls/call_0", newDecisionForm(spec.CallApproved)), http.StatusConflict)
}

func TestOneConcurrentMessageStartsRun(t *testing.T) {
	a := newAgent(t)
	anaClient := serveAgent(t, a)
	threadID := fetchJSON[string](anaClient, "/users/ana/threads", url.Values{})
	raceRequests(t, 6, func(int) int { return anaClient.getStatus("/threads/"+threadID+"/messages", newMessageForm("email")) })
	runningRuns, err := a.store.PageRuns(t.Context(), spec.RunFilter{Status: spec.RunRunning}, spec.PageRequest{})
	requireNoError(t, err)
	assertEqual(t, "running runs", len(runningRuns.Items), 1)
}

func TestDailyQuota(t *testing.T) {
	a := newAgent(t)
	a.quota = int64(len(getScriptedReply("hi", nil)))
	anaClient := serveAgent(t, a)
	threadID, runID := anaClient.startChat("hi")
	anaClient.readReply(runID, "", allEvents)
	assertEqual(t, "used", fetchJSON[userOverview](anaClient, "/users/ana", nil).Used, a.quota)
	assertEqual(t, "status", anaClient.getStatus("/threads/"+threadID+"/messages", newMessageForm("more")), http.StatusTooManyRequests)
	assertEqual(t, "last message", anaClient.getLastMessage(threadID).Role, spec.RoleAssistant)

	client{t, anaClient.baseURL, "ben"}.startChat("My quota is my own")
}

func TestEveryRouteAuthorizesCaller(t *testing.T) {
	anaClient := serveAgent(t, newAgent(t))
	benClient, anonymousClient := client{t, anaClient.baseURL, "ben"}, client{t, anaClient.baseURL, ""}
	threadID, runID, decisionPath := anaClient.startToolRun()
	_, notFoundBody := benClient.sendRequest("/threads/unknown", nil)

	for path, form := range map[string]url.Values{
		"/users/ana":                         nil,
		"/users/ana/threads":                 {},
		"/threads/" + threadID:               nil,
		"/threads/" + threadID + "/messages": newMessageForm("hi"),
		"/runs/" + runID + "/reply":          nil,
		decisionPath:                         newDecisionForm(spec.CallApproved),
	} {
		status, body := benClient.sendRequest(path, form)
		assertEqual(t, path+" for another user", status, http.StatusNotFound)
		assertEqual(t, path+" for another user", body, notFoundBody)
		assertEqual(t, path+" without a user", anonymousClient.getStatus(path, form), http.StatusUnauthorized)
		for _, header := range [][]string{
			{"Host", "chat.example"},
			{"Host", "localhost.chat.example:8080"},
			{"Origin", "http://chat.example"},
			{"Origin", "http://127.0.0.1:1"},
			{"Origin", "null"},
			{"Sec-Fetch-Site", "cross-site"},
			{"Sec-Fetch-Site", "same-site"},
		} {
			assertEqual(t, path+" with "+strings.Join(header, ": "), anaClient.getStatus(path, form, header...), http.StatusForbidden)
		}
	}
	assertEqual(t, "approval", anaClient.getLastMessage(threadID).Approvals[0].Status, spec.ApprovalPending)
	assertEqual(t, "ana's threads", len(fetchJSON[userOverview](anaClient, "/users/ana", nil).Threads), 1)
	assertEqual(t, "ben's threads", len(fetchJSON[userOverview](benClient, "/users/ben", nil).Threads), 0)
	assertEqual(t, "page status for host LocalHost", anaClient.getStatus("/", nil, "Host", "LocalHost:8080"), http.StatusOK)
}

func TestInvalidInputReportsCause(t *testing.T) {
	anaClient := serveAgent(t, newAgent(t))
	threadID, runID, decisionPath := anaClient.startToolRun()
	messages, reply := "/threads/"+threadID+"/messages", "/runs/"+runID+"/reply"
	for _, testCase := range []struct {
		path   string
		form   url.Values
		lastID string
		status int
		cause  string
	}{
		{messages, newMessageForm(" \n"), "", http.StatusBadRequest, "text is blank"},
		{messages, newMessageForm(strings.Repeat("x", maxBodyBytes)), "", http.StatusRequestEntityTooLarge, "16384 bytes"},
		{decisionPath, newDecisionForm(spec.CallExecuted), "", http.StatusBadRequest, "approved or rejected"},
		{decisionPath + "0", newDecisionForm(spec.CallApproved), "", http.StatusNotFound, "not found"},
		{"/threads/%00", nil, "", http.StatusBadRequest, "invalid"},
		{reply, nil, "seven", http.StatusBadRequest, "Last-Event-ID"},
		{reply, nil, "-2", http.StatusBadRequest, "Last-Event-ID"},
		{reply, nil, "9223372036854775807", http.StatusBadRequest, "Last-Event-ID"},
	} {
		if status, body := anaClient.sendRequest(testCase.path, testCase.form, "Last-Event-ID", testCase.lastID); status != testCase.status || !strings.Contains(body, testCase.cause) {
			t.Errorf("%s: response = %d %q, expected %d containing %q", testCase.path, status, body, testCase.status, testCase.cause)
		}
	}
}
