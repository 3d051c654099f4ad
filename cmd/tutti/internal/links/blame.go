package links

import (
	"cmp"
	"fmt"
	"maps"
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
	roles      []role
}

// A role is a way in which a host can be the cause of a link's figure.
type role struct {
	fault, peers string
	ends         func(pair) []int
}

var (
	bandwidth = measure{
		"bandwidth", "Mbit/s", func(s Speed) float64 { return s.Bandwidth }, func(value, usual float64) float64 { return usual / value }, 2,
		[]role{{"sends slowly", "to", func(p pair) []int { return []int{p.From} }}, {"receives slowly", "from", func(p pair) []int { return []int{p.To} }}},
	}
	// A round trip cannot tell its directions apart. The allowance is for the time that it takes to wake a process.
	latency = measure{
		"latency", "µs", func(s Speed) float64 { return s.Latency }, func(value, usual float64) float64 { return (value + 2) / (usual + 2) }, 4,
		[]role{{"answers slowly", "with", func(p pair) []int { return []int{p.From, p.To} }}},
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

// blame explains the slow links by as few hosts as it can, and names the links that are left.
func (r *Report) blame() {
	for _, m := range measures {
		open := slices.Clone(r.Links)
		for r.blameHost(m, &open) {
			continue
		}
		for _, l := range open {
			from, to := r.Hosts[l.From], r.Hosts[l.To]
			switch {
			case !m.isSlow(r, l):
			case l.isShm():
				r.add("shared_memory", m, "The shared memory of "+from+" is slow: "+m.against(r, l)+". Check its load, clocks and memory.", from)
			case m.name == bandwidth.name:
				r.add("link", m, fmt.Sprintf("The link from %s to %s is slow: %s. Check the route between them.", from, to, m.against(r, l)), from, to)
			case l.From < l.To: // both ways have the same latency
				r.add("link", m, fmt.Sprintf("The link between %s and %s is slow: %s. Check the route between them.", from, to, m.against(r, l)), from, to)
			}
		}
	}
}

// blameHost finds the host that is slow with the most partners, if that is more than one and over half of them.
// It takes that host's links in that role out of those that are open.
func (r *Report) blameHost(m measure, open *[]Link) (found bool) {
	var (
		culprit, partners int
		itsRole           role
		evidence          map[int]Link // by partner
	)
	for _, role := range m.roles {
		all, slow := make([]map[int]Link, len(r.Hosts)), make([]map[int]Link, len(r.Hosts))
		for _, l := range *open {
			for _, host := range role.ends(l.pair) {
				if all[host] == nil {
					all[host], slow[host] = map[int]Link{}, map[int]Link{}
				}
				if partner := l.From + l.To - host; partner != host {
					if all[host][partner] = l; m.isSlow(r, l) {
						slow[host][partner] = l
					}
				}
			}
		}
		for host := range r.Hosts {
			if n := len(slow[host]); n > max(1, len(evidence)) && 2*n > len(all[host]) {
				culprit, partners, itsRole, evidence = host, len(all[host]), role, slow[host]
			}
		}
	}
	if evidence == nil {
		return false
	}
	links := slices.SortedFunc(maps.Values(evidence), func(a, b Link) int { return cmp.Compare(m.of(a.Speed), m.of(b.Speed)) })
	r.add("host", m, fmt.Sprintf("The host %s %s, %s %d of %d others: %s. Check its adapter, cable and switch port.",
		r.Hosts[culprit], itsRole.fault, itsRole.peers, len(links), partners, m.against(r, links[len(links)/2])), r.Hosts[culprit])
	*open = slices.DeleteFunc(*open, func(l Link) bool { return !l.isShm() && slices.Contains(itsRole.ends(l.pair), culprit) })
	return true
}

func (r *Report) add(blame string, m measure, text string, hosts ...string) {
	r.Outliers = append(r.Outliers, Outlier{blame, m.name, hosts, text})
}
