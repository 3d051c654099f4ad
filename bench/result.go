package bench

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// stretches is the number of parts into which a cell's timings are cut. Calls that follow each other are too alike to
// count as independent, so the parts' medians are the samples.
const stretches = 10

// A Result is the time of one cell under one set-up. Times are in microseconds, for one call or message.
type Result struct {
	Cell
	Setup     string `json:"setup"` // "tutti", or the name of an MPI library's set-up
	Method    Method `json:"method"`
	Algorithm string `json:"algorithm,omitempty"`
	Calls     int    `json:"calls"` // how many were timed

	// Nodes is 0, and Transport empty, where they are not known. An MPI library's transport is not.
	Nodes     int    `json:"nodes,omitempty"`
	Transport string `json:"transport,omitempty"`

	// Microseconds is the median of Samples. Low and High bound it with 95 % confidence, given six samples or more;
	// with fewer they are the range. They and the tails are 0 where they were not measured.
	Microseconds float64 `json:"microseconds"`
	Low          float64 `json:"low"`
	High         float64 `json:"high"`

	// The tails are those of single calls, or of series where the method times several together.
	Min float64 `json:"min"`
	P90 float64 `json:"p90"`
	P99 float64 `json:"p99"`
	Max float64 `json:"max"`

	// The bandwidths are in GB/s: the largest buffer over the time, and what the busiest link had to carry.
	// Those of concurrent groups are added up.
	AlgorithmBandwidth float64 `json:"algorithm_bandwidth"`
	BusBandwidth       float64 `json:"bus_bandwidth"`

	// Distance is the microseconds in which two ranks pass a cache line, or 0 if that was not measured, or changed
	// while the cell was. A hypervisor may move their cores apart, which can triple a call's time.
	Distance float64 `json:"distance,omitempty"`

	// Overlap is nil unless it was measured. The other times are then those of the request without any computing.
	Overlap *Overlap `json:"overlap,omitempty"`

	// Samples are the medians of ten stretches of one run or, after [Merge], of each of several runs.
	Samples []float64 `json:"samples"`

	// Rounds numbers the runs, if set-ups took turns. Those with the same number were made one after the other.
	Rounds []int `json:"rounds,omitempty"`
}

func (r Result) String() string {
	return fmt.Sprintf("%v: %g µs (%g to %g)", r.Cell, r.Microseconds, r.Low, r.High)
}

// Summarize makes the result for a cell from its times, in microseconds and in the order of their taking.
func Summarize(c Cell, times []float64) Result {
	if len(times) == 0 {
		return Result{Cell: c}
	}
	sorted := slices.Sorted(slices.Values(times))
	quantile := func(p float64) float64 { return rounded(stat.Quantile(p, stat.Empirical, sorted, nil)) }
	r := Result{Cell: c, Calls: len(times), Min: quantile(0), P90: quantile(0.9), P99: quantile(0.99), Max: quantile(1)}
	parts := min(stretches, len(times))
	for i := range parts {
		r.Samples = append(r.Samples, median(times[i*len(times)/parts:(i+1)*len(times)/parts]))
	}
	r.estimate()
	return r
}

// Merge makes one result from those of several runs. Each run is a sample, since runs differ more than stretches do.
func Merge(runs []Result) Result {
	if len(runs) == 0 {
		return Result{}
	}
	r := runs[0]
	if len(runs) == 1 {
		return r
	}
	var p90, p99 []float64
	var overlaps []*Overlap
	r.Samples, r.Rounds, r.Calls = nil, nil, 0
	for _, run := range runs {
		r.Samples, p90, p99 = append(r.Samples, run.Microseconds), append(p90, run.P90), append(p99, run.P99)
		r.Min, r.Max, r.Calls = min(r.Min, run.Min), max(r.Max, run.Max), r.Calls+run.Calls
		overlaps, r.Rounds = append(overlaps, run.Overlap), append(r.Rounds, run.Rounds...)
	}
	r.P90, r.P99, r.Overlap = median(p90), median(p99), medianOverlap(overlaps)
	r.estimate()
	return r
}

// estimate fills in what follows from the samples. The interval assumes no distribution: the number of samples that
// lie below the true median is binomial.
func (r *Result) estimate() {
	sorted := slices.Sorted(slices.Values(r.Samples))
	below, outside := distuv.Binomial{N: float64(len(sorted)), P: 0.5}, 0
	for below.CDF(float64(outside+1)) <= 0.025 {
		outside++
	}
	r.Microseconds, r.Low, r.High = median(sorted), sorted[outside], sorted[len(sorted)-1-outside]
	algorithm, bus := r.bandwidths(r.Microseconds)
	r.AlgorithmBandwidth, r.BusBandwidth = rounded(algorithm), rounded(bus)
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return rounded((sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2)
}

// rounded keeps saved files short. Four decimals of a microsecond are finer than any clock.
func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }
