package bench

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// Result is the measurement of one workload on one backend. The baseline fields are zero if the
// workload has no baseline.
//
// DiskBytes is the size of the closed store, and PeakMemoryBytes the peak growth of the process,
// after the store is populated and warmed up. On MongoDB they are the size of the documents and the
// client's memory.
type Result struct {
	Backend         string  `json:"backend"`
	Workload        string  `json:"workload"`
	OpsPerSec       float64 `json:"opsPerSec"`
	P50Micros       float64 `json:"p50Micros"`
	P99Micros       float64 `json:"p99Micros"`
	DiskBytes       int64   `json:"diskBytes"`
	PeakMemoryBytes int64   `json:"peakMemoryBytes"`

	Ratio                   float64 `json:"ratio,omitzero"` // OpsPerSec / BaselineOpsPerSec
	BaselineOpsPerSec       float64 `json:"baselineOpsPerSec,omitzero"`
	BaselineP50Micros       float64 `json:"baselineP50Micros,omitzero"`
	BaselineP99Micros       float64 `json:"baselineP99Micros,omitzero"`
	BaselineDiskBytes       int64   `json:"baselineDiskBytes,omitzero"`
	BaselinePeakMemoryBytes int64   `json:"baselinePeakMemoryBytes,omitzero"`
}

func newResult(backend string, targets []*benchmarkTarget) Result {
	primary, stats := targets[0], computeMedians(targets[0].runs)
	r := Result{
		Backend: backend, Workload: primary.workload.Name,
		OpsPerSec: stats.rate, P50Micros: stats.p50, P99Micros: stats.p99, DiskBytes: primary.diskBytes, PeakMemoryBytes: primary.peakBytes,
	}
	if len(targets) > 1 {
		baselineTarget, stats := targets[1], computeMedians(targets[1].runs)
		r.BaselineOpsPerSec, r.BaselineP50Micros, r.BaselineP99Micros = stats.rate, stats.p50, stats.p99
		r.BaselineDiskBytes, r.BaselinePeakMemoryBytes = baselineTarget.diskBytes, baselineTarget.peakBytes
		r.Ratio = roundToThousandths(r.OpsPerSec / r.BaselineOpsPerSec)
	}
	return r
}

// statistics are the calls per second, and the latency percentiles in microseconds.
type statistics struct{ rate, p50, p99 float64 }

func (s samples) computeStatistics() statistics {
	slices.Sort(s.latencies)
	getPercentile := func(p int) float64 {
		return float64(s.latencies[(len(s.latencies)*p-1)/100]) / float64(time.Microsecond)
	}
	return statistics{float64(len(s.latencies)) / s.elapsed.Seconds(), getPercentile(50), getPercentile(99)}
}

func computeMedians(runs []statistics) statistics {
	var rates, p50s, p99s []float64
	for _, run := range runs {
		rates, p50s, p99s = append(rates, run.rate), append(p50s, run.p50), append(p99s, run.p99)
	}
	return statistics{computeMedian(rates), computeMedian(p50s), computeMedian(p99s)}
}

func computeMedian(values []float64) float64 {
	slices.Sort(values)
	return roundToThousandths((values[(len(values)-1)/2] + values[len(values)/2]) / 2)
}

func roundToThousandths(x float64) float64 { return math.Round(x*1000) / 1000 }

// GetColumnNames returns the headers for [Result.FormatCells].
func GetColumnNames() []string {
	return []string{"backend", "workload", "ops/s", "baseline", "ratio", "p50", "p99", "disk", "memory"}
}

// FormatCells formats r as a table row, with "-" for a value that does not apply.
func (r Result) FormatCells() []string {
	cells := []string{
		r.Backend, r.Workload, formatRate(r.OpsPerSec), "-", "-",
		formatLatency(r.P50Micros), formatLatency(r.P99Micros), "-", humanize.IBytes(uint64(r.PeakMemoryBytes)),
	}
	if r.BaselineOpsPerSec > 0 {
		cells[3], cells[4] = formatRate(r.BaselineOpsPerSec), formatRatio(r.Ratio)
	}
	if r.DiskBytes > 0 {
		cells[7] = humanize.IBytes(uint64(r.DiskBytes))
	}
	return cells
}

func formatRate(perSecond float64) string {
	if perSecond < 100 {
		return strconv.FormatFloat(perSecond, 'f', 1, 64)
	}
	return humanize.Comma(int64(math.Round(perSecond)))
}

func formatRatio(ratio float64) string { return strconv.FormatFloat(ratio, 'f', 2, 64) + "x" }

func formatLatency(micros float64) string { return humanize.SIWithDigits(micros/1e6, 1, "s") }
