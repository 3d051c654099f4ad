package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/tutti/tutti/internal/engine/profile"
)

// A Summary is what one profile says. Times are seconds, and means over all the job's ranks, so that they add up to
// the run. Shares are from 0 to 1. Its text is fit to print.
type Summary struct {
	File            string    `json:"file"`
	Program         string    `json:"program"`
	Library         string    `json:"library,omitempty"`
	Date            time.Time `json:"date"`
	Ranks           int       `json:"ranks"`
	OnlyCollectives bool      `json:"only_collectives"`
	Sampled         bool      `json:"sampled"`

	Seconds     float64      `json:"seconds"`
	Classes     []Class      `json:"classes"`
	Waiting     Part         `json:"waiting"`     // in collectives
	Collectives []Collective `json:"collectives"` // the costliest first
	Late        []Late       `json:"late"`        // the ranks that stand out, the latest first
	SavesAtMost Part         `json:"saves_at_most"`

	ranks []profile.Rank
}

// A Part is some of the run.
type Part struct {
	Seconds float64 `json:"seconds"`
	Share   float64 `json:"share"`
}

// A Class is the time in one kind of call, or in none.
type Class struct {
	Name profile.Class `json:"name"`
	Part
}

// A Collective is the calls of one size on one communicator.
type Collective struct {
	profile.Key
	Calls   float64 `json:"calls"` // for each rank of the communicator
	Seconds float64 `json:"seconds"`
	Waiting float64 `json:"waiting"`
	Moving  float64 `json:"moving"`
	Late    *Late   `json:"late,omitempty"` // the rank that most of the waiting was for, if there was much
	Site    *Site   `json:"site,omitempty"` // the costliest
}

// Late is the time that others have waited for a rank. Its share is of the waiting.
type Late struct {
	Rank int    `json:"rank"`
	Host string `json:"host"`
	Part
}

const computing profile.Class = "computing"

// Waiting is worth naming from these shares on.
const (
	notableInRun        = 0.02
	notableInCollective = 0.1
	standsOut           = 1.5 // times an even share: in every call some rank comes last
)

func summarize(path string, p *profile.Profile) *Summary {
	s := &Summary{
		File: printable(path), Program: printable(p.Program), Library: printable(p.Library), Date: p.Date, Ranks: len(p.Ranks),
		OnlyCollectives: p.OnlyCollectives, Sampled: p.Sampled, Collectives: []Collective{}, ranks: p.Ranks,
	}
	s.Seconds = s.mean(func(r profile.Rank) float64 { return r.Seconds })
	s.Waiting = s.part(s.mean(func(r profile.Rank) float64 { return r.Waiting }))
	for _, class := range append([]profile.Class{computing}, profile.Classes...) {
		s.Classes = append(s.Classes, Class{class, s.part(s.mean(func(r profile.Rank) float64 { return timeIn(r, class) }))})
	}
	var savable float64
	sites := newLocator()
	for _, c := range p.Collectives {
		row := s.collective(c, sites)
		if s.Collectives = append(s.Collectives, row); !slices.Contains(noGain, c.PassedFor) && Servable(c.Key) {
			savable += row.Moving
		}
	}
	profile.CostliestFirst(s.Collectives, func(c Collective) float64 { return c.Seconds })
	s.Late, s.SavesAtMost = s.lateRanks(), s.part(savable)
	return s
}

// noGain are the reasons of calls that Tutti has run, or has left to the host because that is faster.
var noGain = []string{"", "new_communicator", "one_rank_a_node", "between_nodes", "rules", "gpu"}

// Servable reports whether Tutti has run some calls, or could under other settings. Where TUTTI_SERVE hides the other
// reasons, only the lack of a number of ranks gives an intercommunicator away.
func Servable(key profile.Key) bool {
	beyondTutti := []string{"intercommunicator", "other_world", "operation_and_type", "host_error", "bad_argument"}
	return key.Ranks > 0 && !slices.Contains(beyondTutti, key.PassedFor)
}

func timeIn(r profile.Rank, class profile.Class) float64 {
	if class != computing {
		return r.In[class]
	}
	rest := r.Seconds
	for _, class := range profile.Classes {
		rest -= r.In[class]
	}
	return max(0, rest)
}

func (s *Summary) mean(of func(profile.Rank) float64) (sum float64) {
	for _, r := range s.ranks {
		sum += of(r)
	}
	return sum / float64(s.Ranks)
}

func (s *Summary) part(seconds float64) Part { return Part{seconds, share(seconds, s.Seconds)} }

func share(part, whole float64) float64 {
	if whole < 1e-12 { // less than any clock's tick
		return 0
	}
	return part / whole
}

func (s *Summary) collective(c profile.Collective, sites *locator) Collective {
	n := float64(s.Ranks)
	row := Collective{
		Key: c.Key, Calls: float64(c.Calls) / float64(cmp.Or(c.Ranks, s.Ranks)),
		Seconds: c.Seconds / n, Waiting: c.Waiting / n, Moving: max(0, c.Seconds-c.Waiting) / n,
	}
	row.Name, row.Communicator, row.PassedFor = printable(c.Name), printable(c.Communicator), printable(c.PassedFor)
	if len(c.Late) > 0 && share(c.Waiting, c.Seconds) >= notableInCollective {
		row.Late = new(s.late(c.Late[0].Rank, c.Late[0].Seconds, c.Waiting))
	}
	if len(c.Sites) > 0 {
		row.Site = sites.locate(c.Sites[0].Place)
	}
	return row
}

// late takes times that are summed over the ranks.
func (s *Summary) late(rank int, seconds, of float64) Late {
	return Late{rank, printable(s.ranks[rank].Host), Part{seconds / float64(s.Ranks), share(seconds, of)}}
}

func (s *Summary) lateRanks() []Late {
	late := []Late{}
	if s.Waiting.Share < notableInRun {
		return late
	}
	even := s.mean(func(r profile.Rank) float64 { return r.Delayed })
	for rank, r := range s.ranks {
		if r.Delayed > standsOut*even {
			late = append(late, s.late(rank, r.Delayed, even*float64(s.Ranks)))
		}
	}
	profile.CostliestFirst(late, func(l Late) float64 { return l.Seconds })
	return late
}
