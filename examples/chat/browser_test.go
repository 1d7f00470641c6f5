package main

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/agentstore/agentstore/internal/testenv"
	"github.com/agentstore/agentstore/spec"
)

var screenshotPath = flag.String("screenshot", "", "a `file` for a PNG of the page")

func TestChatPageInBrowser(t *testing.T) {
	browser := startBrowser(t)
	runInTab := func(name string, test func(*testing.T, browserTab)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newBrowserTab(browser, t))
		})
	}
	runInTab("kill/mongo", func(t *testing.T, page browserTab) { testServerKill(t, page, newMongoURL(t)) })
	runInTab("kill/sqlite", func(t *testing.T, page browserTab) { testServerKill(t, page, newSQLiteURL(t)) })
	runInTab("kill/badger", func(t *testing.T, page browserTab) { testServerKill(t, page, "badger:"+t.TempDir()) })
	runInTab("chat", testConversation)
	runInTab("resume", testReplyResumption)
}

func testConversation(t *testing.T, page browserTab) {
	const markup = `<img src=x onerror="document.title='run'"><b>bold</b> &amp;`
	a := newAgent(t)
	a.tokenInterval = 5 * time.Millisecond
	a.quota = int64(len(getScriptedReply(markup, nil)) + len(getScriptedReply("", &spec.ToolResult{Denied: true})) + 1)
	baseURL := serveAgent(t, a).baseURL
	page.runActions(chromedp.Navigate(baseURL + "/?user=<i>ana"))
	page.waitForText("#banner", "scripted stub")
	page.evaluateScript(`window.tags = new Set(); new MutationObserver(() =>
		document.querySelectorAll("img, b, i").forEach((node) => tags.add(node.tagName))
	).observe(document.body, {childList: true, subtree: true}); ""`)

	page.sendMessage(markup)
	page.waitForText("#messages .user", markup)
	page.waitForText("#messages .assistant", markup)
	page.waitForText("#threads", markup)
	assertEqual(t, "elements created from message text", page.evaluateScript(`[...tags].join()`), "")

	page.sendMessage("Send an email")
	page.runActions(chromedp.Click(chromedp.CSS("#messages button:not(.primary)")))
	page.waitForText("#messages", "You said no")
	page.waitForText(".decision", "rejected")

	page.sendMessage("Please send that email after all")
	page.waitForText("#messages .primary", "Approve")
	page.runActions(chromedp.Reload())
	page.waitForText("#messages .primary", "Approve")
	if *screenshotPath != "" {
		png, err := chromedp.Run(page.ctx, chromedp.CaptureScreenshot())
		requireNoError(t, err)
		requireNoError(t, os.WriteFile(*screenshotPath, png, 0o600))
	}
	page.runActions(chromedp.Click(chromedp.CSS("#messages .primary")))
	page.waitForText("#messages", "You approved")

	page.sendMessage("One too many")
	page.waitForText("#status", errQuotaExceeded.Error())
	assertEqual(t, "draft after the rejected request", page.evaluateScript(`document.getElementById("text").value`), "One too many")

	page.evaluateScript(`document.getElementById("user").value = "ben"`)
	page.runActions(chromedp.Click(chromedp.CSS("aside button")))
	page.waitUntil(`location.search == "?user=ben" && document.getElementById("quota")?.textContent.startsWith("0 of")`)
	assertEqual(t, "content visible to another user", page.getText("#threads")+page.getText("#messages"), "")
}

func testReplyResumption(t *testing.T, page browserTab) {
	a := newAgent(t)
	a.tokenInterval = 80 * time.Millisecond
	var hasResumed atomic.Bool
	handler := newRouter(a)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hasResumed.CompareAndSwap(false, r.Header.Get("Last-Event-ID") != "")
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	page.runActions(chromedp.Navigate(server.URL))
	page.sendMessage(longPrompt)
	page.waitForText("#live", "on and")

	fullReply := strings.Join(getScriptedReply(longPrompt, nil), "")
	for _, interrupt := range []func(){server.CloseClientConnections, func() { page.runActions(chromedp.Reload()) }} {
		interrupt()
		page.waitForText("#live", fullReply[:len(page.getText("#live"))+40])
		if liveText := page.getText("#live"); !strings.HasPrefix(fullReply, liveText) {
			t.Errorf("the page shows %q, expected a prefix of the reply", liveText)
		}
	}
	assertEqual(t, "the browser sent Last-Event-ID", hasResumed.Load(), true)
}

func testServerKill(t *testing.T, page browserTab, url string) {
	server := startProcess(t, url, "0")
	page.runActions(chromedp.Navigate(server.baseURL))
	page.sendMessage(longPrompt)
	page.waitForText("#live", "on and on")
	threadID := page.evaluateScript(`location.hash.slice(1)`)
	runID := server.getLastMessage(threadID).RunID

	server.killServer()
	page.waitForText("#status", "Reconnecting")
	displayedText := page.getText("#live")
	server = startProcess(t, url, server.port)
	page.waitForText("#messages .system", "This run failed: the server stopped.\n"+displayedText)
	assertEqual(t, "live text and status after recovery", page.getText("#live")+page.getText("#status"), "")

	page.sendMessage("The chat goes on")
	page.waitForText("#live", "The chat goes on")
	server.killServer()
	assertRunFinished(t, openStore(t, url), run{id: runID, threadID: threadID, user: "ana"}, spec.RunFailed)
}

// killServer sends SIGKILL and waits for the process to exit.
func (p serverProcess) killServer() {
	requireNoError(p.t, p.Process.Kill())
	assertEqual(p.t, "the server exited cleanly", p.Wait() == nil, false)
}

func newMongoURL(t *testing.T) string {
	server := testenv.StartMongo(t)
	url, _, err := server.Scratch(t.Context()) // Closing the server removes it.
	requireNoError(t, err)
	return url
}

func startBrowser(t *testing.T) context.Context {
	path, err := exec.LookPath("chromium")
	if err != nil {
		testenv.Skip(t, "The chat example was not tested in a browser: put chromium on PATH.")
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.WindowSize(1000, 760),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium does not start as root otherwise.
	)...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	requireNoError(t, chromedp.Do(ctx))
	return ctx
}

type browserTab struct {
	t   *testing.T
	ctx context.Context
}

func newBrowserTab(browser context.Context, t *testing.T) browserTab {
	ctx, stop := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	t.Cleanup(stop)
	ctx, stop = context.WithTimeout(ctx, 3*time.Minute)
	t.Cleanup(stop)
	return browserTab{t, ctx}
}

func (p browserTab) runActions(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	requireNoError(p.t, chromedp.Do(p.ctx, steps...))
}

func (p browserTab) evaluateScript(script string) string {
	p.t.Helper()
	result, err := chromedp.Run(p.ctx, chromedp.Evaluate[string](script))
	requireNoError(p.t, err)
	return result
}

func (p browserTab) getText(selector string) string {
	p.t.Helper()
	return p.evaluateScript(fmt.Sprintf(`document.querySelector(%q).textContent`, selector))
}

// waitUntil polls condition. It ignores evaluation errors, which occur during a navigation.
func (p browserTab) waitUntil(condition string) {
	p.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if isTrue, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("Boolean("+condition+")")); isTrue {
			return
		}
	}
	p.t.Fatalf("timed out waiting for %s\nPage text:\n%s", condition, p.evaluateScript(`document.body.innerText`))
}

func (p browserTab) waitForText(selector, text string) {
	p.t.Helper()
	p.waitUntil(fmt.Sprintf(`document.querySelector(%q)?.textContent.includes(%q)`, selector, text))
}

func (p browserTab) sendMessage(text string) {
	p.t.Helper()
	p.waitUntil(`document.querySelector("#send:enabled")`)
	p.evaluateScript(fmt.Sprintf(`document.getElementById("text").value = %q`, text))
	p.runActions(chromedp.Click(chromedp.CSS("#send")))
}
