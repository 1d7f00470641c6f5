package bench

import (
	"strings"
	"testing"
)

func TestChartLabelsEveryWorkload(t *testing.T) {
	var results []Result
	for _, w := range ListWorkloads() {
		if !w.noBaseline {
			results = append(results, Result{Backend: "sqlite", Workload: w.Name, Ratio: 1})
		}
	}
	var svg strings.Builder
	requireNoError(t, WriteSVG(&svg, results))
	for _, r := range results {
		if !strings.Contains(svg.String(), ">"+r.Workload+"<") {
			t.Errorf("no bar is labelled %s", r.Workload)
		}
	}
}
