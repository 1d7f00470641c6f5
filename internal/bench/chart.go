package bench

import (
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"runtime"
	"slices"

	"github.com/go-analyze/charts"
)

// WriteSVG writes a bar chart of the ratio of each result that has a baseline.
func WriteSVG(w io.Writer, results []Result) error {
	svg, err := renderRatioChart(results)
	if err == nil {
		_, err = w.Write(svg)
	}
	return err
}

var errNoBaseline = errors.New("cannot chart ratios: no selected workload has a baseline")

func renderRatioChart(results []Result) ([]byte, error) {
	results = slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Ratio == 0 })
	if len(results) == 0 {
		return nil, errNoBaseline
	}
	workloads := listDistinctValues(results, func(r Result) string { return r.Workload })
	var series charts.BarSeriesList
	for _, backend := range listDistinctValues(results, func(r Result) string { return r.Backend }) {
		ratios := make([]float64, len(workloads))
		for _, r := range results {
			if r.Backend == backend {
				ratios[slices.Index(workloads, r.Workload)] = r.Ratio
			}
		}
		series = append(series, charts.BarSeries{Name: backend, Values: ratios})
	}
	return renderBarChart("Speed as a multiple of the plain baseline", 1100, workloads, series, func(ratio float64) string {
		return fmt.Sprintf("%.1fx", ratio)
	})
}

// renderRateChart charts the throughput in results, which all belong to one workload.
func renderRateChart(results []Result) ([]byte, error) {
	var backends []string
	series := charts.BarSeriesList{{Name: "agentstore"}, {Name: "baseline"}}
	for _, r := range results {
		backends = append(backends, r.Backend)
		series[0].Values = append(series[0].Values, r.OpsPerSec)
		series[1].Values = append(series[1].Values, r.BaselineOpsPerSec)
	}
	if results[0].Ratio == 0 {
		series = series[:1]
	}
	return renderBarChart(results[0].Workload+", ops/s", 540, backends, series, formatRate)
}

func renderBarChart(title string, width int, categories []string, series charts.BarSeriesList, format charts.ValueFormatter) ([]byte, error) {
	for i := range series {
		series[i].Label = charts.SeriesLabel{Show: new(true), ValueFormatter: format, FontStyle: charts.FontStyle{FontSize: 8}}
	}
	chart := charts.NewBarChartOptionWithSeries(series)
	chart.Title.Text = title
	chart.Legend.Offset = charts.OffsetRight
	// Without LabelCount, the library omits labels that would fit.
	chart.CategoryAxis = charts.CategoryAxisOption{Labels: categories, LabelCount: len(categories), BoundaryGap: new(true)}
	chart.ValueAxis = []charts.ValueAxisOption{{Min: new(0.0), ValueFormatter: format}}
	painter := charts.NewPainter(charts.PainterOptions{OutputFormat: charts.ChartOutputSVG, Width: width, Height: 380})
	if err := painter.BarChart(chart); err != nil {
		return nil, err
	}
	return painter.Bytes()
}

func listDistinctValues(results []Result, getField func(Result) string) (values []string) {
	for _, r := range results {
		if !slices.Contains(values, getField(r)) {
			values = append(values, getField(r))
		}
	}
	return values
}

//go:embed page.html
var pageTemplate string

// WriteHTML writes results as a self-contained web page with charts.
func WriteHTML(w io.Writer, results []Result) error {
	type chartFigure struct {
		SVG     template.HTML // the chart library escapes its text
		Caption string
	}
	page := struct {
		Machine string
		Ratios  template.HTML
		Rates   []chartFigure
		Columns []string
		Results []Result
	}{
		Machine: fmt.Sprintf("%s, %s/%s, %d cores", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0)),
		Columns: GetColumnNames(),
		Results: results,
	}
	ratios, err := renderRatioChart(results)
	if err != nil && !errors.Is(err, errNoBaseline) {
		return err
	}
	page.Ratios = template.HTML(ratios)
	for _, workload := range ListWorkloads() {
		workloadResults := slices.DeleteFunc(slices.Clone(results), func(r Result) bool { return r.Workload != workload.Name })
		if len(workloadResults) == 0 {
			continue
		}
		svg, err := renderRateChart(workloadResults)
		if err != nil {
			return err
		}
		page.Rates = append(page.Rates, chartFigure{template.HTML(svg), workload.Description})
	}
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, page)
}
