package main

import (
	"context"
	"fmt"
	"html"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

func assertPageContains(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(html.UnescapeString(page), part) {
			t.Errorf("the report does not contain %q", part)
		}
	}
}

func TestConformWritesHTMLReport(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	for range 2 { // The second run overwrites the first report.
		mustRunCommand(t, "conform memory sqlite --run crash/stuck-run|model/runs --checks 1 --html "+path)
	}
	page := readTextFile(t, path)
	assertPageContains(t, page, "Every check that ran passed", "because the target is not persistent", "crash/stuck-run", "<th>crash<td>1<td>1<td>7")
	for _, rule := range spec.Rules() {
		assertPageContains(t, page, rule.Name, rule.Sentence)
	}
	if externalReference := regexp.MustCompile(`<script|<link|src=|url\(|href="[^#]`).FindString(page); externalReference != "" {
		t.Errorf("the report contains %s, expected no script or external resource", externalReference)
	}
}

func TestHTMLReportOverwritesNoOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	mustRunCommand(t, "replay sqlite:"+path)
	assertCommandFails(t, "conform memory --html "+path, "is not a web page")
	assertCommandFails(t, "conform memory --html "+filepath.Join(t.TempDir(), "missing", "report.html"), "missing")
	mustRunCommand(t, "verify sqlite:"+path)
}

const markup = `</pre></script>"'><img src=x onerror=alert(1)>&amp;`

func TestHTMLReportEscapesStoredText(t *testing.T) {
	failure := &conformance.Failure{
		Rule: spec.RuleExactText.Name, Summary: "summary" + markup, Got: "got" + markup + "\xff\x00\u202e", Want: "want" + markup,
		Seed: 424242, Script: []string{"script" + markup}, Picture: "picture" + markup,
	}
	path := filepath.Join(t.TempDir(), "report.html")
	err := saveReport(path, []conformance.Report{{Target: "target" + markup, Results: []conformance.Result{
		{Name: "model/threads", Kind: "model", Status: conformance.Failed, Failure: failure},
	}}}, writeHTMLReport)
	requireNoError(t, err)
	page := readTextFile(t, path)
	if strings.Contains(page, "<img") || strings.Contains(page, `"'`) {
		t.Error("stored text was not HTML-escaped")
	}
	assertPageContains(t, page, "1 check failed", fmt.Sprintf("rules passed, 1 failed, %d not run", len(spec.Rules())-1), "424242",
		`href="#failure-0-0"`, `id="failure-0-0"`, `sandbox="allow-scripts" srcdoc="picture`+markup,
		"target"+markup, "summary"+markup, "got"+markup+`\xff\u0000\u202e`, "want"+markup, "script"+markup)
}

// A nonAtomicStore reads a run and ends it in separate calls, so two concurrent RecordRunEnd calls
// both return true.
type nonAtomicStore struct{ spec.Store }

func (s nonAtomicStore) RecordRunEnd(ctx context.Context, end spec.RunEnd) (bool, error) {
	run, _ := s.GetRun(ctx, end.RunID)
	time.Sleep(5 * time.Millisecond)
	_, err := s.Store.RecordRunEnd(ctx, end)
	return err == nil && run.Status == spec.RunRunning, err
}

func TestConformWritesHTMLReportOnFailure(t *testing.T) {
	conformanceTargets["nonatomic"] = conformance.Target{Name: "nonatomic", Open: func(ctx context.Context, _ string, options ...spec.Option) (spec.Store, error) {
		store, err := conformanceTargets["memory"].Open(ctx, "", options...)
		return nonAtomicStore{store}, err
	}}
	defer delete(conformanceTargets, "nonatomic")
	path := filepath.Join(t.TempDir(), "report.html")
	assertCommandFails(t, "conform nonatomic memory --seed 1 --run run/first-terminal-wins --html "+path, "some checks failed")
	assertPageContains(t, readTextFile(t, path), " failed", "<iframe", "<title>Porcupine</title>", `"op":"recordRunEnd"`)
}
