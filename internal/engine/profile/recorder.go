package profile

import (
	"math/bits"
	"strings"
	"sync"
	"time"

	"github.com/tutti/tutti/internal/ranks"
)

// A Recorder holds one rank's part of a profile. Any goroutine may use it.
type Recorder struct {
	mu        sync.Mutex
	groups    map[string]*Group // by their members
	rows      map[rowKey]*row
	list      []*row
	functions map[string]*Function
	started   Time
	clock     reading // at the start
}

// NewRecorder returns one that Begin must follow.
func NewRecorder() *Recorder {
	return &Recorder{groups: map[string]*Group{}, rows: map[rowKey]*row{}, functions: map[string]*Function{}}
}

// A Group is all the communicators that have the same members in the same order. A correct program starts its
// collectives on them in the same order on all ranks, so the ranks can pair their calls by counting.
type Group struct {
	members   ranks.List // their ranks in the job
	text      string     // of those
	sequences map[string]*sequence
}

// Group returns the one of some ranks of the job.
func (r *Recorder) Group(members ranks.List) *Group {
	text := describe(members)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.groups[text] == nil {
		r.groups[text] = &Group{members: members, text: text, sequences: map[string]*sequence{}}
	}
	return r.groups[text]
}

// A Call is one of a collective.
type Call struct {
	Name, PassedFor string
	Group           *Group // nil for an intercommunicator, or one with ranks of another job
	Communicator    string // its name, if it has one
	Bytes           int
	Root            int    // in the job, or -1
	Place           *Place // the same pointer each time, or nil
	PlaceWeight     int    // how many calls this one stands for, if not all have their place found
	Start, End      Time
}

// A rowKey is quicker to make than a Key.
type rowKey struct {
	name, passedFor, communicator string
	group                         *Group
	bytes                         int
}

type row struct {
	Cost
	index int32 // in the recorder's list
	sites map[*Place]*Cost

	// Of the sample, with each call weighted by how many it stands for.
	sampled float64
	waited  map[int]float64 // for each late rank
}

// Collective notes a call.
func (r *Recorder) Collective(c *Call) {
	line := r.LineOf(c)
	r.mu.Lock()
	defer r.mu.Unlock()
	line.Add(c.Start, c.End, c.Root, c.PlaceWeight)
}

// A Line is where like calls are noted.
type Line struct {
	row      *row
	site     *Cost     // nil without a place
	sequence *sequence // nil if no rank can wait for another
}

// LineOf returns that of all calls which differ from one only in their times, their roots, and by less than a power of two in length.
func (r *Recorder) LineOf(c *Call) (l Line) {
	key := rowKey{c.Name, c.PassedFor, c.Communicator, c.Group, 1 << bits.Len(uint(c.Bytes-1))}
	r.mu.Lock()
	defer r.mu.Unlock()
	if l.row = r.rows[key]; l.row == nil {
		l.row = &row{index: int32(len(r.list)), sites: map[*Place]*Cost{}, waited: map[int]float64{}}
		r.rows[key], r.list = l.row, append(r.list, l.row)
	}
	if l.site = l.row.sites[c.Place]; l.site == nil && c.Place != nil {
		l.site = new(Cost)
		l.row.sites[c.Place] = l.site
	}
	if g := c.Group; g != nil && g.members.Len() > 1 {
		if g.sequences[c.Name] == nil {
			g.sequences[c.Name] = new(sequence)
		}
		l.sequence = g.sequences[c.Name]
	}
	return l
}

// An Entry is a call that has been noted.
type Entry struct {
	Line
	placeWeight int
	sample      int // or -1
}

// Add notes a call, or the start of a request. It and [Entry.Extend] are for a caller that has the recorder to itself.
func (l Line) Add(start, end Time, root, placeWeight int) Entry {
	e := Entry{l, max(1, placeWeight), -1}
	if l.row.Calls++; l.site != nil {
		l.site.Calls += e.placeWeight
	}
	if l.sequence != nil {
		e.sample = l.sequence.add(sample{arrival: start, row: l.row.index, root: int32(root)})
	}
	e.Extend(start, end)
	return e
}

// Extend adds the time of a wait or a test to a request's.
func (e *Entry) Extend(start, end Time) {
	seconds := float64(end-start) / float64(time.Second)
	if e.row.Seconds += seconds; e.site != nil {
		e.site.Seconds += float64(e.placeWeight) * seconds
	}
	if e.sample >= 0 {
		s := &e.sequence.samples[e.sample]
		s.spent, s.end = s.spent+end-start, end
	}
}

// Function notes so many calls of any other.
func (r *Recorder) Function(name string, class Class, calls int, took Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f := r.functions[name]
	if f == nil {
		f = &Function{Name: strings.ToLower(name), Class: class}
		r.functions[name] = f
	}
	f.add(Cost{calls, time.Duration(took).Seconds()})
}
