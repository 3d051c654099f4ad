package plan

// A Writer appends the stages of a call to a plan's loop, one behind the other.
type Writer struct {
	Plan *Plan
	Lag  int // of further steps
	end  int // the first iteration in which all ranks are past the steps so far, if all know all lengths
}

// Begin makes p the plan that steps are added to.
func (w *Writer) Begin(p *Plan) { *w = Writer{Plan: p, end: 1} }

// Next has further steps start when all so far have ended, and returns that iteration.
func (w *Writer) Next() int {
	w.Lag = max(w.end, w.Lag+1)
	return w.Lag
}

// Cut returns the first piece of some data, given the length of a piece. The stage lasts until the last piece.
func (w *Writer) Cut(s Span, n int) Piece {
	p := s.InPieces(n)
	w.end = max(w.end, w.Lag+p.Rounds())
	return p
}

// Add returns the step, so that the caller can fill in what is rare.
func (w *Writer) Add(s Step) *Step {
	s.Lag = w.Lag
	w.Plan.Add(&s)
	return &w.Plan.Loop[len(w.Plan.Loop)-1]
}

// Copy adds a step that copies.
func (w *Writer) Copy(to, from Piece) {
	if to.N > 0 && to.Place != from.Place {
		w.Add(Step{Verb: Copy, Run: to.Run, To: to.Place, A: from.Place})
	}
}
