package launch

import (
	"cmp"
	"fmt"

	"github.com/tutti/tutti/internal/launcher"
)

// A failure is a reason for a job's status not to be 0.
type failure struct {
	Status int
	Why    string // empty if the user needs no telling
	OfRank bool   // a rank ended by itself, as others may when they see that it has
	Fatal  bool   // the job is to be wound up
	Forced bool   // the launcher had signalled the rank to end
}

func (f failure) isAbort() bool { return f.OfRank && f.Status == launcher.StatusAborted }

// mayCauseAborts reports whether ranks may have aborted on the error that this failure gave them. They often end
// before the rank that failed has.
func (f failure) mayCauseAborts() bool { return (f.OfRank || f.Fatal) && !f.isAbort() && !f.Forced }

// A failureSummary sums up the failures of a job, or of one host's part.
type failureSummary struct {
	status   int      // of the first failure, unless that is an abort and another may have caused it
	aborted  bool     // the status is that of an abort
	ending   bool     // ranks that fail from now on are likely to be victims
	reasons  []string // printed after the ranks' output
	finished int      // ranks that have exited with status 0
	success  string   // the last line of a job that has recovered, unless its output is lost
}

// add reports whether the failure is news.
func (s *failureSummary) add(f failure) bool {
	switch {
	case s.status == 0:
		s.aborted = f.isAbort()
	case s.aborted && f.mayCauseAborts():
		s.status, s.aborted = f.Status, false // the abort keeps its line, since it may have been the cause after all
	case f.OfRank && s.ending:
		return false
	}
	s.status, s.ending = cmp.Or(s.status, f.Status), s.ending || f.Fatal
	if f.Why != "" {
		s.reasons = append(s.reasons, f.Why)
	}
	return true
}

// conclude decides whether a job that has lost ranks, and has run to its end, has succeeded all the same.
func (s *failureSummary) conclude(p *plan) {
	if p.MinRanks == 0 || s.status == 0 || s.ending {
		return
	}
	count := fmt.Sprintf("%d of %d ranks finished, and --min-ranks is %d", s.finished, p.Size, p.MinRanks)
	if s.finished >= p.MinRanks {
		s.status, s.success = 0, "the job has succeeded: "+count
	} else {
		s.reasons = append(s.reasons, "the job has failed: "+count)
	}
}
