package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentstore/agentstore/conformance"
	"github.com/agentstore/agentstore/spec"
)

// maxDetailedFailures is the number of failures for each backend that are printed with their
// scripts. One bug usually fails many checks.
const maxDetailedFailures = 3

func printReports(out *printer, reports []conformance.Report) error {
	var text strings.Builder
	if out.useJSON {
		for _, report := range reports {
			err := json.NewEncoder(&text).Encode(struct {
				Passed bool `json:"passed"`
				conformance.Report
			}{report.Passed(), report})
			if err != nil {
				return err
			}
		}
	} else if len(reports) > 0 {
		for _, report := range reports {
			writeFailures(&text, report)
		}
		text.WriteString(formatGroupTable(reports))
		writeSkipReasons(&text, reports)
		fmt.Fprintf(&text, "\nSeed %d.\n", reports[0].Seed)
	}
	_, err := io.WriteString(out.cmd.OutOrStdout(), escapeControlCharacters(text.String()))
	return err
}

func filterResults(report conformance.Report, status conformance.Status) []conformance.Result {
	return slices.DeleteFunc(slices.Clone(report.Results), func(r conformance.Result) bool { return r.Status != status })
}

func writeFailures(text *strings.Builder, report conformance.Report) {
	for i, result := range filterResults(report, conformance.Failed) {
		detail := "\n" + result.Failure.String()
		if i >= maxDetailedFailures {
			detail = strings.TrimPrefix(" "+result.Failure.Rule+": "+result.Failure.Summary, " :")
		}
		fmt.Fprintf(text, "FAILED on %s: %s:%s\n\n", report.Target, result.Name, detail)
	}
}

// groupSkippedChecks returns the names of the checks that did not apply, by reason.
func groupSkippedChecks(report conformance.Report) map[string][]string {
	byReason := map[string][]string{}
	for _, result := range filterResults(report, conformance.NotApplicable) {
		byReason[result.Reason] = append(byReason[result.Reason], result.Name)
	}
	return byReason
}

// writeSkipReasons writes one line for each reason why checks did not apply.
func writeSkipReasons(text *strings.Builder, reports []conformance.Report) {
	byReason := map[string][]string{}
	for _, report := range reports {
		for reason, checks := range groupSkippedChecks(report) {
			byReason[reason] = append(byReason[reason], fmt.Sprintf("%d on %s", len(checks), report.Target))
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(byReason)) {
		fmt.Fprintf(text, "\nChecks left out because %s: %s.", reason, strings.Join(byReason[reason], ", "))
	}
}

// formatGroupTable returns a table with a row for each rule group and a column for each backend.
func formatGroupTable(reports []conformance.Report) string {
	var table strings.Builder
	tableWriter := tabwriter.NewWriter(&table, 0, 0, 3, ' ', 0)
	addRow := func(title string, formatCell func(conformance.Report) string) {
		for _, report := range reports {
			title += "\t" + formatCell(report)
		}
		fmt.Fprintln(tableWriter, title)
	}
	newSumFormatter := func(getCount func(conformance.Result) int) func(conformance.Report) string {
		return func(report conformance.Report) string {
			total := 0
			for _, result := range report.Results {
				total += getCount(result)
			}
			return fmt.Sprint(total)
		}
	}
	addRow("RULES", func(r conformance.Report) string { return r.Target })
	for _, rule := range slices.CompactFunc(spec.Rules(), func(a, b spec.Rule) bool { return a.Group() == b.Group() }) {
		addRow(rule.Group(), func(r conformance.Report) string { return formatGroupCell(r, rule.Group()) })
	}
	addRow("", func(conformance.Report) string { return "" })
	addRow("checks passed", func(r conformance.Report) string {
		passedCount := len(filterResults(r, conformance.Passed))
		return fmt.Sprintf("%d/%d", passedCount, passedCount+len(filterResults(r, conformance.Failed)))
	})
	addRow("cases", newSumFormatter(func(r conformance.Result) int { return r.Cases }))
	addRow("calls", newSumFormatter(func(r conformance.Result) int { return r.Calls }))
	addRow("time", func(r conformance.Report) string { return r.Duration.Round(10 * time.Millisecond).String() })
	_ = tableWriter.Flush() // Writing to a strings.Builder cannot fail.
	return table.String()
}

func formatGroupCell(report conformance.Report, group string) string {
	countByStatus, ruleCount := map[conformance.Status]int{}, 0
	for _, rule := range report.Rules() {
		if rule.Group() == group {
			countByStatus[rule.Status]++
			ruleCount++
		}
	}
	switch {
	case countByStatus[conformance.Failed] > 0:
		return fmt.Sprintf("FAIL %d/%d", countByStatus[conformance.Passed], ruleCount)
	case countByStatus[conformance.Passed] == 0:
		return "-"
	}
	return fmt.Sprintf("ok %d/%d", countByStatus[conformance.Passed], ruleCount)
}

//go:embed conform.html
var reportTemplate string

func writeHTMLReport(w io.Writer, reports []conformance.Report) error {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"escapeText":         escapeControlCharacters,
		"formatNumber":       func(n int) string { return humanize.Comma(int64(n)) },
		"formatCount":        formatCount[int],
		"roundDuration":      func(d time.Duration) time.Duration { return d.Round(10 * time.Millisecond) },
		"filterResults":      filterResults,
		"groupSkippedChecks": groupSkippedChecks,
		"sumByKind":          sumByKind,
	}).Parse(reportTemplate)).Execute(w, newHTMLReport(reports))
}

// An htmlReport is the data of the template conform.html.
type htmlReport struct {
	Version      string
	CreatedAt    time.Time
	Backends     []backendSummary
	Rules        []ruleRow
	FailureCount int
}

type backendSummary struct {
	conformance.Report
	PassedRuleCount, FailedRuleCount, NotRunRuleCount int
}

type ruleRow struct {
	spec.Rule
	StartsGroup bool
	Cells       []ruleCell // one for each backend
}

type ruleCell struct {
	conformance.RuleResult
	FailureIndex int // of the backend's first failure that names the rule, or -1
}

func newHTMLReport(reports []conformance.Report) htmlReport {
	page := htmlReport{Version: getVersion(), CreatedAt: time.Now().UTC()}
	for i, rule := range spec.Rules() {
		page.Rules = append(page.Rules, ruleRow{Rule: rule, StartsGroup: i == 0 || rule.Group() != page.Rules[i-1].Group()})
	}
	for _, report := range reports {
		backend, failures := backendSummary{Report: report}, filterResults(report, conformance.Failed)
		for i, rule := range report.Rules() {
			failureIndex := slices.IndexFunc(failures, func(r conformance.Result) bool { return r.Failure.Rule == rule.Name })
			page.Rules[i].Cells = append(page.Rules[i].Cells, ruleCell{rule, failureIndex})
			switch rule.Status {
			case conformance.Passed:
				backend.PassedRuleCount++
			case conformance.Failed:
				backend.FailedRuleCount++
			default:
				backend.NotRunRuleCount++
			}
		}
		page.Backends = append(page.Backends, backend)
		page.FailureCount += len(failures)
	}
	return page
}

type kindTotals struct{ CheckCount, CaseCount, CallCount int }

// sumByKind returns the totals of the checks that ran, by kind of check.
func sumByKind(results []conformance.Result) map[string]kindTotals {
	byKind := map[string]kindTotals{}
	for _, result := range results {
		if totals := byKind[result.Kind]; result.Status != conformance.NotApplicable {
			byKind[result.Kind] = kindTotals{totals.CheckCount + 1, totals.CaseCount + result.Cases, totals.CallCount + result.Calls}
		}
	}
	return byKind
}
