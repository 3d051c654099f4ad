package links

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
)

// An Outlier is what is to blame for some slow links.
type Outlier struct {
	Blame   string   `json:"blame"`   // host, link or shared_memory
	Measure string   `json:"measure"` // bandwidth or latency
	Hosts   []string `json:"hosts"`   // one, or the ends of a link in its direction
	Text    string   `json:"text"`
}

// A measure is one way in which a link can be slow.
type measure struct {
	name, unit string
	of         func(Speed) float64
	slowdown   func(value, usual float64) float64
	tolerated  float64
	isOfTrip   bool // it is taken from a round trip, so both directions have the same
	roles      []role
}

// A role is a way in which a host can be the cause of a link's figure.
type role struct {
	fault, peers string
	end          func(pair) int
}

// wakeTime, in microseconds, is the allowance for a process that has to be woken.
const wakeTime = 2

func sender(p pair) int   { return p.From }
func receiver(p pair) int { return p.To }

var (
	bandwidth = measure{
		name: "bandwidth", unit: "Mbit/s", tolerated: 2,
		of:       func(s Speed) float64 { return s.Bandwidth },
		slowdown: func(value, usual float64) float64 { return usual / value },
		roles:    []role{{"sends slowly", "to", sender}, {"receives slowly", "from", receiver}},
	}
	latency = measure{
		name: "latency", unit: "µs", tolerated: 4, isOfTrip: true,
		of:       func(s Speed) float64 { return s.Latency },
		slowdown: func(value, usual float64) float64 { return (value + wakeTime) / (usual + wakeTime) },
		roles:    []role{{"answers slowly", "with", sender}},
	}
	measures = []measure{bandwidth, latency}
)

func (r *Report) usualFor(l Link) Speed {
	if l.isShm() {
		return r.UsualShm
	}
	return r.Usual
}

func (m measure) slowdownOf(r *Report, l Link) float64 {
	return m.slowdown(m.of(l.Speed), m.of(r.usualFor(l)))
}
func (m measure) isSlow(r *Report, l Link) bool { return m.slowdownOf(r, l) > m.tolerated }

func (m measure) against(r *Report, l Link) string {
	return fmt.Sprintf("%s %s, where %s is usual", results.Figure(m.of(l.Speed)), m.unit, results.Figure(m.of(r.usualFor(l))))
}

// isSound reports whether a link is too near the usual speed to have a slow host at its end. That is halfway to slow, so
// that a host at the limit is blamed although some of its links are just within it.
func (m measure) isSound(r *Report, l Link) bool { return m.slowdownOf(r, l) < math.Sqrt(m.tolerated) }

// blame explains the slow links by as few hosts as it can, and names the links that are left.
func (r *Report) blame() {
	for _, m := range measures {
		open := slices.Clone(r.Links)
		for s := r.worstHost(m, open); s.slow != nil; s = r.worstHost(m, open) {
			slices.SortFunc(s.slow, func(a, b Link) int { return cmp.Compare(m.of(a.Speed), m.of(b.Speed)) })
			r.add("host", m, fmt.Sprintf("The host %s %s, %s %d of %d others: %s. Check its adapter, cable and switch port.",
				r.Hosts[s.host], s.fault, s.peers, len(s.slow), s.partners, m.against(r, s.slow[len(s.slow)/2])), r.Hosts[s.host])
			open = slices.DeleteFunc(open, func(l Link) bool { return !l.isShm() && (s.end(l.pair) == s.host || m.isOfTrip && l.To == s.host) })
		}
		for _, l := range open {
			from, to := r.Hosts[l.From], r.Hosts[l.To]
			switch {
			case !m.isSlow(r, l):
			case l.isShm():
				r.add("shared_memory", m, "The shared memory of "+from+" is slow: "+m.against(r, l)+". Check its load, clocks and memory.", from)
			case !m.isOfTrip:
				r.add("link", m, fmt.Sprintf("The link from %s to %s is slow: %s. Check the route between them.", from, to, m.against(r, l)), from, to)
			case l.From < l.To:
				r.add("link", m, fmt.Sprintf("The link between %s and %s is slow: %s. Check the route between them.", from, to, m.against(r, l)), from, to)
			}
		}
	}
}

// A suspect is a host in one role, with the evidence of its links.
type suspect struct {
	role
	host, partners int
	slow           []Link
	cleared        bool
}

// worstHost returns the host that is slow with the most partners, if that is more than one and over half of them.
// One sound link clears it: the hosts behind a slow switch are slow with most others, but not with each other.
func (r *Report) worstHost(m measure, links []Link) (worst suspect) {
	for _, role := range m.roles {
		suspects := make([]suspect, len(r.Hosts))
		for _, l := range links {
			if l.isShm() {
				continue
			}
			s := &suspects[role.end(l.pair)]
			s.partners, s.cleared = s.partners+1, s.cleared || m.isSound(r, l)
			if m.isSlow(r, l) {
				s.slow = append(s.slow, l)
			}
		}
		for host, s := range suspects {
			if n := len(s.slow); !s.cleared && n > max(1, len(worst.slow)) && 2*n > s.partners {
				s.role, s.host = role, host
				worst = s
			}
		}
	}
	return worst
}

func (r *Report) add(blame string, m measure, text string, hosts ...string) {
	r.Outliers = append(r.Outliers, Outlier{blame, m.name, hosts, text})
}
