package main

import (
	"context"
	"fmt"
	"slices"
)

// solve returns the u for which -∇²u = b, by conjugate gradients.
func solve(ctx context.Context, t *tile, b []float64) (u []float64, steps int, err error) {
	const tolerance = 1e-10 // of the residual's length, as a part of b's
	u, ap := make([]float64, len(b)), make([]float64, len(b))
	r, p := slices.Clone(b), slices.Clone(b) // the residual, and the direction of the next step

	rr, err := t.dot(ctx, r, r)
	if err != nil {
		return nil, 0, err
	}
	goal := tolerance * tolerance * rr
	for steps = 1; steps <= 10*t.n; steps++ {
		if err := t.laplace(ctx, ap, p); err != nil {
			return nil, 0, err
		}
		pap, err := t.dot(ctx, p, ap)
		if err != nil {
			return nil, 0, err
		}
		alpha := rr / pap
		for i := range u {
			u[i] += alpha * p[i]
			r[i] -= alpha * ap[i]
		}

		next, err := t.dot(ctx, r, r)
		if err != nil || next <= goal {
			return u, steps, err
		}
		beta := next / rr
		for i := range p {
			p[i] = r[i] + beta*p[i]
		}
		rr = next
	}
	return nil, 0, fmt.Errorf("no convergence in %d steps", steps-1)
}
