package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/agentstore/agentstore/backends"
	"github.com/agentstore/agentstore/spec"
)

// serverModeVariable makes the test binary run the server, so that tests can kill a real process.
const serverModeVariable = "CHAT_TEST_AS_SERVER"

// longPrompt takes longer to echo at the default tokenInterval than a test waits.
var longPrompt = strings.Repeat("on and ", 400) + "on"

func TestMain(m *testing.M) {
	if os.Getenv(serverModeVariable) != "" {
		main()
		return
	}
	m.Run()
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, subject string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: actual %#v, expected %#v", subject, actual, expected)
	}
}

func newSQLiteURL(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "chat.db") }

func openStore(t *testing.T, url string) spec.Store {
	t.Helper()
	store, err := backends.Open(t.Context(), url)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, store.Close()) })
	return store
}

func newAgent(t *testing.T) *agent {
	a := &agent{store: openStore(t, newSQLiteURL(t)), shutdownContext: t.Context(), quota: 1000, approvalTimeout: time.Hour}
	t.Cleanup(a.activeRuns.Wait)
	return a
}

// A client calls a server as one user.
type client struct {
	t             *testing.T
	baseURL, user string
}

func serveAgent(t *testing.T, a *agent) client {
	server := httptest.NewServer(newRouter(a))
	t.Cleanup(server.Close)
	return client{t, server.URL, "ana"}
}

// newRequest returns a POST request if form is not nil, and a GET request otherwise. headers
// alternates names and values.
func (c client) newRequest(path string, form url.Values, headers ...string) *http.Request {
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	address := c.baseURL + path + "?user=" + url.QueryEscape(c.user)
	r, err := http.NewRequestWithContext(c.t.Context(), method, address, strings.NewReader(form.Encode()))
	requireNoError(c.t, err)
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	return r
}

var httpClient = &http.Client{Timeout: time.Minute}

func (c client) sendRequest(path string, form url.Values, headers ...string) (status int, body string) {
	c.t.Helper()
	response, err := httpClient.Do(c.newRequest(path, form, headers...))
	if err != nil {
		c.t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		c.t.Error(err)
	}
	return response.StatusCode, string(data)
}

func (c client) getStatus(path string, form url.Values, headers ...string) int {
	c.t.Helper()
	status, _ := c.sendRequest(path, form, headers...)
	return status
}

func fetchJSON[T any](c client, path string, form url.Values) (value T) {
	c.t.Helper()
	status, body := c.sendRequest(path, form)
	if status != http.StatusOK {
		c.t.Fatalf("%s: %d %s", path, status, body)
	}
	requireNoError(c.t, json.Unmarshal([]byte(body), &value))
	return value
}

func newMessageForm(s string) url.Values { return url.Values{"text": {s}} }

// startChat sends a prompt in a new thread.
func (c client) startChat(prompt string) (threadID, runID string) {
	c.t.Helper()
	threadID = fetchJSON[string](c, "/users/"+c.user+"/threads", url.Values{})
	return threadID, fetchJSON[string](c, "/threads/"+threadID+"/messages", newMessageForm(prompt))
}

func (c client) getLastMessage(threadID string) spec.Message {
	c.t.Helper()
	messages := fetchJSON[spec.ThreadDetail](c, "/threads/"+threadID, nil).Messages
	return messages[len(messages)-1]
}

const allEvents = -1

// readReply reads eventCount events after lastEventID, and then disconnects.
func (c client) readReply(runID, lastEventID string, eventCount int) (reply, lastID string) {
	c.t.Helper()
	response, err := httpClient.Do(c.newRequest("/runs/"+runID+"/reply", nil, "Last-Event-ID", lastEventID))
	requireNoError(c.t, err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); eventCount != 0; {
		if !lines.Scan() {
			c.t.Fatalf("the event stream ended after %q: %s, %v", reply, response.Status, lines.Err())
		}
		switch name, value, _ := strings.Cut(lines.Text(), ": "); name {
		case "id":
			lastID = value
		case "data":
			requireNoError(c.t, json.Unmarshal([]byte(value), &value))
			reply += value
			eventCount--
		case "event":
			return reply, lastID
		}
	}
	return reply, lastID
}

// startToolRun returns when a new run is waiting for a decision, which decisionPath accepts.
func (c client) startToolRun() (threadID, runID, decisionPath string) {
	c.t.Helper()
	threadID, runID = c.startChat("Send an email")
	c.readReply(runID, "", 1)
	return threadID, runID, "/messages/" + c.getLastMessage(threadID).ID + "/calls/call_0"
}

func newServerCommand(t *testing.T, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], args...)
	cmd.Env = append(os.Environ(), serverModeVariable+"=1")
	return cmd
}

// A serverProcess is the server running as a child process.
type serverProcess struct {
	*exec.Cmd
	client
	port string
}

func startProcess(t *testing.T, store, port string) serverProcess {
	t.Helper()
	cmd := newServerCommand(t, "-store", store, "-port", port)
	cmd.Stderr = t.Output()
	stdout, err := cmd.StdoutPipe()
	requireNoError(t, err)
	requireNoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // The test's context has killed it by then.
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	port, ok := strings.CutPrefix(strings.TrimSpace(line), "Open http://127.0.0.1:")
	if !ok {
		t.Fatalf("the server printed %q, expected its URL", line)
	}
	return serverProcess{cmd, client{t, "http://127.0.0.1:" + port, "ana"}, port}
}

func TestInterruptFailsActiveRuns(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot interrupt another process.")
	}
	store := newSQLiteURL(t)
	server := startProcess(t, store, "0")
	_, runID := server.startChat(longPrompt)
	server.readReply(runID, "", 1)
	requireNoError(t, server.Process.Signal(os.Interrupt))
	requireNoError(t, server.Wait())

	run, err := openStore(t, store).GetRun(t.Context(), runID)
	requireNoError(t, err)
	assertEqual(t, "status", run.Status, spec.RunFailed)
	assertEqual(t, "error", run.Error, errServerStopped.Error())
}

func TestSecondServerOnSamePortDoesNotFailRuns(t *testing.T) {
	store := newSQLiteURL(t)
	server := startProcess(t, store, "0")
	threadID, _, _ := server.startToolRun()
	if output, err := newServerCommand(t, "-store", store, "-port", server.port).CombinedOutput(); err == nil {
		t.Fatalf("the second server started, expected a failure: %s", output)
	}
	assertEqual(t, "approval", server.getLastMessage(threadID).Approvals[0].Status, spec.ApprovalPending)
}

func TestInvalidCommandLines(t *testing.T) {
	for args, cause := range map[string]string{
		"memory:":                    "specify the store with -store",
		"-port 0 -store chat.db":     `"sqlite:"`,
		"-port 99999 -store memory:": "invalid port",
	} {
		output, err := newServerCommand(t, strings.Fields(args)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), cause) {
			t.Errorf("chat %s: %v, %q; expected a failure containing %q", args, err, output, cause)
		}
	}
}
