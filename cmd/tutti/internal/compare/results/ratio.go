package results

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/tutti/tutti/bench"
)

const (
	// leastForInterval is the number of samples from which their range holds the median with 95 % confidence.
	leastForInterval = 6

	mostPaired = 1000

	// An interval that holds 1 says that two set-ups are alike only if its ends are within this factor.
	alikeWithin = 1.1
)

func hasInterval(r bench.Result) bool { return len(r.Samples) >= leastForInterval && r.High > 0 }

// Interval returns the ends of a result's confidence interval or, if none was measured, its median twice.
func Interval(r bench.Result) (low, high float64) {
	if hasInterval(r) {
		return r.Low, r.High
	}
	return r.Microseconds, r.Microseconds
}

// A Ratio is how many times as fast one set-up was as another, by round. A machine's speed can change within a race,
// so a time is only ever divided by one from the same round.
type Ratio map[int]float64

// Speedup returns the speed of r over that of base. Without a round in common, it is the ratio of their medians.
func Speedup(r, base bench.Result) Ratio {
	ratio := Ratio{}
	// Far more rounds than any race has would only let a file make this slow.
	if areNumbered := r.Rounds != nil; areNumbered == (base.Rounds != nil) && (areNumbered || len(r.Samples) == len(base.Samples)) &&
		max(len(r.Samples), len(base.Samples)) <= mostPaired {
		own := byRound(r)
		for round, time := range byRound(base) {
			if usable(time / own[round]) {
				ratio[round] = time / own[round]
			}
		}
	}
	if len(ratio) == 0 && usable(base.Microseconds/r.Microseconds) {
		ratio[1] = base.Microseconds / r.Microseconds
	}
	return ratio
}

// byRound takes samples without numbers to be in the order of their rounds.
func byRound(r bench.Result) map[int]float64 {
	if len(r.Rounds) == 1 { // the samples are stretches of that run
		return map[int]float64{r.Rounds[0]: r.Microseconds}
	}
	times := map[int]float64{}
	for i, time := range r.Samples {
		if len(r.Rounds) == len(r.Samples) {
			times[r.Rounds[i]] = time
		} else {
			times[i+1] = time
		}
	}
	return times
}

// MeanOf returns the geometric mean of several cells' ratios in each round. Cells may lack rounds, so a round is the mean
// of all medians, moved by as much as the cells that have it depart from theirs. Counting the others as steady would
// narrow the interval, and so would a cell whose one round is its median.
func MeanOf(ratios []Ratio) Ratio {
	var ofMedians float64
	departures := map[int][]float64{}
	for _, ratio := range ratios {
		median := ratio.Median()
		ofMedians += math.Log(median) / float64(len(ratios))
		for round, value := range ratio {
			if len(ratio) > 1 {
				departures[round] = append(departures[round], math.Log(value/median))
			}
		}
	}
	mean := Ratio{}
	for round, list := range departures {
		mean[round] = math.Exp(ofMedians + stat.Mean(list, nil))
	}
	if len(mean) == 0 && len(ratios) > 0 {
		mean[1] = math.Exp(ofMedians)
	}
	return mean
}

// estimate has the statistics of a result whose runs are the rounds.
func (r Ratio) estimate() bench.Result {
	const scale = 1e6 // a result keeps four decimals
	var runs []bench.Result
	for _, value := range r {
		runs = append(runs, bench.Result{Microseconds: value * scale})
	}
	e := bench.Merge(runs)
	e.Microseconds, e.Low, e.High = e.Microseconds/scale, e.Low/scale, e.High/scale
	return e
}

// Median is 0 if nothing could be compared.
func (r Ratio) Median() float64 { return r.estimate().Microseconds }

// HasInterval reports whether there are rounds enough for one.
func (r Ratio) HasInterval() bool { return len(r) >= leastForInterval }

// Interval is as that of a result.
func (r Ratio) Interval() (low, high float64) { return Interval(r.estimate()) }

// isTooNoisy reports whether the rounds leave it open which set-up is faster, without showing them to be alike.
func (r Ratio) isTooNoisy() bool {
	low, high := r.Interval()
	return low <= 1 && high >= 1 && high > low*alikeWithin
}

func (r Ratio) String() string {
	switch e := r.estimate(); {
	case len(r) == 0:
		return "-"
	case r.HasInterval():
		return fmt.Sprintf("%.2f× (%.2f–%.2f)", e.Microseconds, e.Low, e.High)
	default:
		return fmt.Sprintf("%.2f×", e.Microseconds)
	}
}

// BestRival returns, of one cell's results, the one without Tutti that is the fastest round by round.
func BestRival(cell []bench.Result) (best bench.Result, found bool) {
	for _, r := range cell {
		if !IsTutti(r.Setup) && r.Microseconds > 0 && (!found || Speedup(r, best).Median() > 1) {
			best, found = r, true
		}
	}
	return best, found
}

// usable reports whether a ratio came from two times above zero.
func usable(ratio float64) bool { return ratio > 0 && !math.IsInf(ratio, 0) }

func byMedian(a, b Ratio) int { return cmp.Compare(a.Median(), b.Median()) }
