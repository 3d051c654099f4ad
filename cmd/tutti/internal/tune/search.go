package tune

import (
	"context"
	"fmt"
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/rules"
)

// A stopwatch times the call of a point once, in microseconds. The first of the rules is the one on trial.
type stopwatch func(ctx context.Context, p rules.Stop, list []coll.Rule) (float64, error)

// A search gathers decisions, and keeps the file up to date with them.
type search struct {
	job    layout
	watch  stopwatch
	start  *rules.Book
	output *output
	report Report
}

func newSearch(path string, inForce []coll.Rule, job layout, watch stopwatch) (*search, error) {
	out, filed, err := openOutput(path)
	if err != nil {
		return nil, err
	}
	start, err := rules.New(append(filed, withoutShadowed(filed, inForce)...))
	return &search{job: job, watch: watch, start: start, output: out, report: Report{path: path, job: job}}, err
}

func (s *search) rules() []coll.Rule { return draft(s.report.decisions, s.start.Rules) }

// time measures an algorithm at a point, with what has been found so far for the other layers.
func (s *search) time(ctx context.Context, p rules.Stop, algorithm string) (float64, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	return s.watch(ctx, p, append([]coll.Rule{pin(p, algorithm)}, s.rules()...))
}

// visit holds a contest among all candidates at each point.
func (s *search) visit(ctx context.Context, points []rules.Stop) error {
	s.report.unvisited = len(points)
	for _, p := range points {
		if err := s.decide(ctx, p, s.job.candidates(p)); err != nil {
			return err
		}
		s.report.unvisited--
	}
	return nil
}

func (s *search) decide(ctx context.Context, p rules.Stop, challengers []string) (err error) {
	incumbent, _ := p.Layer.Choose(s.start, p.Query)
	c := contest{incumbent.Algorithm, func(algorithm string) (float64, error) { return s.time(ctx, p, algorithm) }}
	d := decision{Stop: p, ranks: just(p.Ranks), incumbent: c.incumbent}
	if d.winner, d.before, d.after, err = c.hold(challengers); err != nil {
		return err
	}
	if s.report.decisions = append(s.report.decisions, d); d.winner == "" {
		return nil
	}
	return s.save()
}

// findCrossovers bisects between neighbours whose decisions differ, until they are a factor of two apart. It does the
// same where a change spans a limit of the old rules, since the winner has not met the incumbents in between.
func (s *search) findCrossovers(ctx context.Context) error {
	for found := true; found; {
		found = false
		sorted := inOrder(s.report.decisions)
		for i := 1; i < len(sorted); i++ {
			low, high := sorted[i-1], sorted[i]
			isSettled := low.winner == high.winner && (low.winner == "" || low.incumbent == high.incumbent)
			if isSettled || !low.adjoins(high) || high.Bytes <= 2*low.Bytes {
				continue
			}
			middle := rules.Stop{Layer: low.Layer, Query: rules.Call(low.Kind, low.Ranks, 2*rules.Size(low.Query))}
			rivals := slices.DeleteFunc(slices.Compact([]string{low.best(), high.best()}), func(a string) bool { return !canRun(middle, a) })
			if err := s.decide(ctx, middle, rivals); err != nil {
				return err
			}
			found = true
		}
	}
	return nil
}

func (s *search) save() error {
	return s.output.save(rules.Format(s.rules(), append([]string{"Last tuned on " + s.job.String() + "."}, s.report.notes...)...))
}

// conclude ends a search. One that was cut short before it found anything leaves the file alone.
func (s *search) conclude(ctx context.Context, err error) (*Report, error) {
	if err == nil || s.report.changes() > 0 {
		if err := s.save(); err != nil {
			return nil, err
		}
	}
	switch {
	case err == nil:
		return &s.report, nil
	case ctx.Err() != nil:
		err = interruption{err}
	}
	if !s.output.saved {
		return nil, fmt.Errorf("%w; %s is as it was", err, s.output.path)
	}
	s.report.unvisited = 0 // not for want of time
	return &s.report, fmt.Errorf("%w; %s has what was found, and tuning again goes on from it", err, s.output.path)
}

// An interruption hides the text of its cause, which would only say the same again.
type interruption struct{ cause error }

func (interruption) Error() string   { return "interrupted" }
func (i interruption) Unwrap() error { return i.cause }
