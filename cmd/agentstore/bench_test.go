package main

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/internal/bench"
)

func TestBenchWritesReports(t *testing.T) {
	dir := t.TempDir()
	readReport := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if len(data) == 0 {
			t.Fatalf("%s is empty: %v", name, err)
		}
		return string(data)
	}
	actual := runCommand(t, "", "bench", "Memory:", "--run", "^(THREAD|turn-1)$", "--time", "10ms", "--runs", "2", "--json",
		"--html", filepath.Join(dir, "page.html"), "--svg", filepath.Join(dir, "chart.svg"), "--cpuprofile", dir)
	lines := strings.Fields(actual.stdout)
	if actual.status != 0 || len(lines) != 2 {
		t.Fatalf("result = %+v, expected exit status 0 and 2 lines", actual)
	}
	var result bench.Result
	if err := json.Unmarshal([]byte(lines[0]), &result); err != nil || result.Backend != "memory" || result.Workload != "thread" || result.BaselineOpsPerSec <= 0 {
		t.Errorf("first result = %s, error = %v; expected memory/thread with a baseline", lines[0], err)
	}
	if strings.Contains(lines[1], "baseline") {
		t.Errorf("turn-1 result = %s, expected no baseline", lines[1])
	}
	if charts := strings.Count(readReport("page.html"), "<svg"); charts != 3 {
		t.Errorf("the page has %d charts, expected one for the ratios and one for each workload", charts)
	}
	var chart struct {
		Labels []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(readReport("chart.svg")), &chart); err != nil || !strings.Contains(strings.Join(chart.Labels, " "), "thread") {
		t.Errorf("chart labels = %q, error = %v; expected the label thread", chart.Labels, err)
	}
	readReport("memory-thread.pprof")
}

func TestBenchValidatesArgumentsFirst(t *testing.T) {
	for line, expected := range map[string]string{
		"memory postgres":                        `unknown backend "postgres"`,
		"sqlite:app.db":                          "only scratch stores",
		"--run nothing":                          "no workload matches",
		"--run (":                                "--run",
		"--runs 0":                               "greater than 0",
		"--html no/such/directory/page.html":     "no/such/directory",
		"sqlite --run list --dir no/such/parent": "no/such/parent",
	} {
		actual := runCommand(t, "", strings.Fields("bench "+line)...)
		if actual.status != exitFailure || actual.stdout != "" || !strings.Contains(filepath.ToSlash(actual.stderr), expected) {
			t.Errorf("%s: %+v, expected an error containing %q", line, actual, expected)
		}
	}
}

func TestBenchOverwritesOnlyReports(t *testing.T) {
	setUpSampleStore(t)
	const baseCommand = "bench memory --run append-1$ --time 1ms "
	for range 2 {
		mustRunCommand(t, baseCommand+"--html page.html --svg chart.svg")
	}
	assertCommandFails(t, baseCommand+"--html app.db", "is not a web page")
	assertCommandFails(t, baseCommand+"--svg page.html", "is not an SVG image")
	assertCommandFails(t, baseCommand+"--svg .", `"--svg"`)
	assertCommandFails(t, baseCommand+"--html=", "the path is empty")
	assertOutput(t, "verify sqlite:app.db", "No problems.")
}
