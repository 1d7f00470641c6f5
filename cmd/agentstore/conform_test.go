package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/agentstore/agentstore/conformance"
)

func TestConformPrintsTableAndRemovesScratchStores(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	actual := mustRunCommand(t, "conform --run scenario/(fork|must-exist)$ --seed 7")
	for _, line := range []string{
		`RULES +memory +sqlite +badger`, `thread +ok 1/7 +ok 1/7 +ok 1/7`, `usage +- +- +-`, `checks passed +1/1 +2/2 +2/2`,
		`Checks left out because the target is not persistent: 1 on memory\.`, `Seed 7\.`,
	} {
		if !regexp.MustCompile("(?m)^" + line + "$").MatchString(actual) {
			t.Errorf("no line matches %s in\n%s", line, actual)
		}
	}
	if remainingEntries, err := os.ReadDir(scratch); err != nil || len(remainingEntries) > 0 {
		t.Errorf("ReadDir(TMPDIR) = %v, %v; expected no entries", remainingEntries, err)
	}
}

func TestConformPrintsJSON(t *testing.T) {
	var actual struct {
		Passed bool
		conformance.Report
	}
	requireNoError(t, json.Unmarshal([]byte(mustRunCommand(t, "conform Memory: --json --run Model/Runs --checks 3 --seed 5")), &actual))
	if !actual.Passed || actual.Target != "memory" || actual.Seed != 5 || len(actual.Results) != 1 || actual.Results[0].Cases != 3 {
		t.Errorf("report = %+v, expected a pass on memory with seed 5 and one check of 3 cases", actual)
	}
}

func TestConformRejectsInvalidArguments(t *testing.T) {
	assertCommandFails(t, "conform memory postgres://ana:secret@db", `unknown backend "postgres":`)
	assertCommandFails(t, "conform sqlite:app.db", "only scratch stores")
	assertCommandFails(t, "conform memory --run (", "--run")
	assertCommandFails(t, "conform memory --run nothing-is-called-this", "no check")
	assertCommandFails(t, "conform memory --checks -1", "negative")
}

func TestConformReportsFailure(t *testing.T) {
	volatileTarget := conformanceTargets["memory"]
	volatileTarget.Name, volatileTarget.Persistent = "volatile", true
	conformanceTargets["volatile"] = volatileTarget
	defer delete(conformanceTargets, "volatile")

	actual := runCommand(t, "", "conform", "volatile", "--run", "reopening-keeps", "--seed", "3")
	for _, part := range []string{"FAILED on volatile", "broken rule call/durable", `{"op":"reopen"}`, "FAIL 0/9", "--seed 3"} {
		if actual.status != exitFailure || !strings.Contains(actual.stdout+actual.stderr, part) {
			t.Errorf("expected a failure containing %q, actual %+v", part, actual)
		}
	}
}
