package plan

import "slices"

// A Verb is what a step of the loop does.
type Verb uint8

// The verbs. A message has a number, and those of later iterations have higher ones.
const (
	Post    Verb = iota // make A a message for Readers
	Take                // wait for a message of Peer's, and let the area of To be the part of it from A.At on
	Fetch               // wait likewise, and copy that part to To
	Release             // promise to take no message below Number, and to be done with those taken
	Copy                // A to To
	Reduce              // set To to A op B
)

// A Loan says what a message may point to in place of a copy. Lent data must not change until its readers are done.
// A single copy saves the poster a copy and makes the reader's slower, so it is for posters with other work to do.
type Loan uint8

// The loans.
const (
	NoLoan     Loan = iota
	LendShared      // a buffer from Alloc
	LendAny         // for readers that only fetch: also private memory, by single copy
)

// LeastSingleCopy is the shortest message that is worth its readers' system calls.
const LeastSingleCopy = 32 << 10

// MostPosted is the length of the longest message, unless one element is longer.
const MostPosted = 128 << 10

// MostAhead is how many bytes a rank may post beyond what it has released itself.
const MostAhead = 256 << 10

// A Step is one action of the loop.
type Step struct {
	Verb    Verb
	Loan    Loan
	Readers Readers
	Peer    int32 // among the node's members
	Number  int32
	Lag     int
	Run
	To, A, B Place
	// Of a post, the bytes from HoleFrom up to HoleTo have no reader.
	HoleFrom, HoleTo int
	// Block is the length of the block that a message is part of, where only its two ends know that.
	Block int
}

// A Run is the length of a step's data in each round.
type Run struct {
	N       int // in the first
	Left    int // from the start of the first round's data to the end of the last's
	Advance int // from each round to the next
}

// In returns the length in a round, and whether the step takes part in it. In the first it does even with no data,
// since a message also says which call its poster is in.
func (r *Run) In(round int) (int, bool) {
	n := min(r.N, r.Left-round*r.Advance)
	return max(n, 0), round == 0 || round > 0 && n > 0
}

// Rounds counts those that have data, or the first.
func (r *Run) Rounds() int {
	if r.N == 0 || r.Left <= r.Advance {
		return 1
	}
	return DivideUp(r.Left, r.Advance)
}

// A Place is where a step's operand lies in each round.
type Place struct {
	Area       Area
	At, Stride int
}

// In returns the offset in a round.
func (p *Place) In(round int, c *Crossing) int {
	if p.Area == Held {
		round %= HeldSegments * c.Batch
	}
	return p.At + round*p.Stride
}

// A Piece is the part of some data that one round works on.
type Piece struct {
	Place
	Run
}

// InPieces returns the first piece of n bytes.
func (s Span) InPieces(n int) Piece { return Piece{Place{s.Area, s.At, n}, Run{min(n, s.N), s.N, n}} }

// Whole returns the span as one piece.
func (s Span) Whole() Piece { return s.InPieces(s.N) }

// Slice returns the same part of each round's piece.
func (p Piece) Slice(from, to int) Piece {
	return Piece{Place{p.Area, p.At + from, p.Stride}, Run{to - from, p.Left - from, p.Advance}}
}

// Within returns room for the piece at the start of a span, which each round uses again.
func (p Piece) Within(room Span) Piece { return Piece{Place{room.Area, room.At, 0}, p.Run} }

// Overlaps reports whether the first rounds of two pieces share memory.
func (p Piece) Overlaps(q Piece) bool {
	return Span{p.Area, p.At, p.N}.Overlaps(Span{q.Area, q.At, q.N})
}

// Readers are the members for which a poster waits before it uses a message's memory again. Sets that are not empty
// come first. A leader has one for each team that it leads.
type Readers [4]Members

// Members are those from First to Last, in steps of Stride. The zero value is nobody.
type Members struct{ First, Last, Stride uint16 }

// Add includes a member, and as few others as it must. Those only make a poster wait longer.
func (s *Members) Add(member int) {
	m := uint16(member)
	if s.Stride == 0 {
		*s = Members{m, m, 1}
		return
	}
	stride, distance := s.Stride, max(m, s.First)-min(m, s.First)
	if s.First == s.Last {
		stride = 0
	}
	for distance != 0 {
		stride, distance = distance, stride%distance
	}
	*s = Members{min(s.First, m), max(s.Last, m), max(stride, 1)}
}

// All yields the readers, some perhaps twice, and perhaps the poster too.
func (r *Readers) All(yield func(int) bool) {
	for i := 0; i < len(r) && r[i].Stride > 0; i++ {
		for member := int(r[i].First); member <= int(r[i].Last); member += int(r[i].Stride) {
			if !yield(member) {
				return
			}
		}
	}
}

// Add appends a step to the loop.
func (p *Plan) Add(s *Step) {
	p.Loop = append(p.Loop, *s)
	p.Iterations = max(p.Iterations, s.Lag+s.Rounds())
	if s.Verb == Post {
		p.Posts, p.Longest = p.Posts+s.Rounds(), max(p.Longest, s.N)
	}
}

// AddReleases completes the loop. Before a rank can wait, it releases all that it will not take again; so no algorithm
// need think of that. The end of the call releases the rest.
func (p *Plan) AddReleases() {
	if p.Numbers == 0 || p.Numbers <= 2 && p.Iterations == 1 {
		return // so few messages need no memory of each other's
	}
	if p.Iterations > 1 {
		p.Loop = append(p.Loop, Step{Verb: Release, Number: int32(p.Numbers)})
	}
	// A gap lies before a step that can wait, where the lowest number that is still to be taken has grown.
	type gap struct {
		before int
		number int32
	}
	var room [16]gap
	gaps, lowest := room[:0], int32(p.Numbers)
	for i := len(p.Loop) - 1; i >= 0; i-- {
		s := &p.Loop[i]
		if s.Verb == Take || s.Verb == Fetch {
			lowest = min(lowest, s.Number)
		} else if s.Verb != Post {
			continue
		}
		if last := len(gaps) - 1; last >= 0 && gaps[last].number == lowest {
			gaps[last].before = i
		} else if lowest > 0 {
			gaps = append(gaps, gap{i, lowest})
		}
	}
	end := len(p.Loop)
	p.Loop = slices.Grow(p.Loop, len(gaps))[:end+len(gaps)]
	for i, g := range gaps {
		shift := len(gaps) - i
		copy(p.Loop[g.before+shift:], p.Loop[g.before:end])
		p.Loop[g.before+shift-1], end = Step{Verb: Release, Number: g.number}, g.before
	}
}
