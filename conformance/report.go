package conformance

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentstore/agentstore/spec"
)

// Report is the outcome of checking one target.
type Report struct {
	Target   string        `json:"target"`
	Seed     uint64        `json:"seed"`
	Duration time.Duration `json:"durationNs"`
	Results  []Result      `json:"results"`
}

// Status is the outcome of a check or a rule.
type Status string

// The statuses. Only a rule can be NotRun.
const (
	Passed        Status = "passed"
	Failed        Status = "failed"
	NotApplicable Status = "not applicable"
	NotRun        Status = "not run"
)

// Result is the outcome of one check.
type Result struct {
	Name   string `json:"name"` // its kind, a slash and its own name
	Kind   string `json:"kind"`
	Status Status `json:"status"`
	Reason string `json:"reason,omitzero"` // why it does not apply
	// Rules counts how often the check exercised each rule, by name.
	Rules    map[string]int `json:"rules,omitempty"`
	Cases    int            `json:"cases"`
	Calls    int            `json:"calls"`
	Duration time.Duration  `json:"durationNs"`
	Failure  *Failure       `json:"failure,omitzero"`
}

// Failure describes a failed check and how to reproduce it.
type Failure struct {
	// Rule and Sentence are those of the violated [spec.Rule]. They are empty if
	// the check failed for another reason, such as a full disk.
	Rule     string `json:"rule,omitzero"`
	Sentence string `json:"sentence,omitzero"`
	Summary  string `json:"summary"`
	Got      string `json:"got,omitzero"`
	Want     string `json:"want,omitzero"`
	Seed     uint64 `json:"seed"`
	// Script has the lines that "agentstore replay" needs to reproduce the failure
	// on an empty store. It is empty if no sequential script can.
	Script []string `json:"script,omitempty"`
	// Picture is a self-contained HTML page that visualizes a failed history.
	Picture string `json:"picture,omitzero"`
}

// String formats the failure for display, and truncates very long script lines.
func (f *Failure) String() string {
	const maxLineLength = 4000
	var text strings.Builder
	if f.Rule != "" {
		fmt.Fprintf(&text, "broken rule %s: %s\n", f.Rule, f.Sentence)
	}
	fmt.Fprintln(&text, f.Summary)
	if f.Got != "" || f.Want != "" {
		fmt.Fprintf(&text, "  got:  %s\n  want: %s\n", f.Got, f.Want)
	}
	fmt.Fprintf(&text, "  seed: %d", f.Seed)
	if len(f.Script) > 0 {
		text.WriteString("\nscript for agentstore replay:")
	}
	for _, line := range f.Script {
		if fmt.Fprintf(&text, "\n  %.*s", maxLineLength, line); utf8.RuneCountInString(line) > maxLineLength {
			fmt.Fprintf(&text, "… (%d bytes; the JSON report has the full line)", len(line))
		}
	}
	return text.String()
}

// Passed reports that no check failed.
func (r Report) Passed() bool {
	return !slices.ContainsFunc(r.Results, func(result Result) bool { return result.Status == Failed })
}

// RuleResult is the outcome of one rule over all checks.
type RuleResult struct {
	spec.Rule
	Status    Status
	Exercised int
}

// Rules returns the outcome of every rule, in the order of [spec.Rules]. A rule fails if a
// failure names it, and otherwise passes if any check exercised it.
func (r Report) Rules() []RuleResult {
	var results []RuleResult
	for _, rule := range spec.Rules() {
		var exercised int
		var violated, skipped bool
		for _, result := range r.Results {
			count, listed := result.Rules[rule.Name]
			exercised += count
			violated = violated || result.Failure != nil && result.Failure.Rule == rule.Name
			skipped = skipped || listed && result.Status == NotApplicable
		}
		status := NotRun
		switch {
		case violated:
			status = Failed
		case exercised > 0:
			status = Passed
		case skipped:
			status = NotApplicable
		}
		results = append(results, RuleResult{rule, status, exercised})
	}
	return results
}
