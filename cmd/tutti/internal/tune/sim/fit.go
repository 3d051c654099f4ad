package sim

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/optimize"
)

// An Observation is the measured time of a call.
type Observation struct {
	Call         *Call
	Microseconds float64
}

// leastPerByte is the microseconds that a byte takes at 100 GB/s, which is beyond one core and one link. Without it, a
// cost that noise hides would be fitted as none, and algorithms would be chosen for spending it freely.
const leastPerByte = 1e-5

// Fit returns the model that best explains some observations, and the share by which it misses them on average.
// It minimises relative errors, so that short calls count as much as long ones, and gives outliers little weight.
func Fit(observations []Observation) (_ Model, miss float64, _ error) {
	// The search is over logarithms, which keeps costs positive. It starts from bounds that no call can break.
	message, transfer := math.Inf(1), math.Inf(1)
	for _, o := range observations {
		message = min(message, o.Microseconds/o.Call.Price(Model{Latency: 1}))
		transfer = min(transfer, o.Microseconds/o.Call.Price(Model{Transfer: 1}))
	}
	model := func(x []float64) Model {
		scale := func(i int) float64 { return math.Exp(max(-7, min(x[i], 7))) }
		return Model{message / 2 * scale(0), message / 4 * scale(1), leastPerByte + transfer*scale(2), leastPerByte + transfer/20*scale(3)}
	}
	meanOf := func(loss func(float64) float64, x []float64) (sum float64) {
		for _, o := range observations {
			sum += loss(math.Log(o.Call.Price(model(x)) / o.Microseconds))
		}
		return sum / float64(len(observations))
	}
	const noise = 0.05 // errors count as their squares below it, and as themselves above
	problem := optimize.Problem{Func: func(x []float64) float64 {
		return meanOf(func(e float64) float64 { return math.Hypot(e, noise) }, x)
	}}
	best, err := optimize.Minimize(problem, make([]float64, 4), &optimize.Settings{FuncEvaluations: 300}, &optimize.NelderMead{SimplexSize: 0.7})
	if err != nil {
		return Model{}, 0, fmt.Errorf("no model fits the times of this network: %w", err)
	}
	return model(best.X), math.Expm1(meanOf(math.Abs, best.X)), nil
}
