package ompirules

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// usualSegment is that of Tutti's trees and chains.
const usualSegment = 64 << 10

const heading = `# Rules for Open MPI's coll_tuned, from tutti rules export. Load them with
#   --mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_dynamic_rules_filename FILE
`

// An entry is a line for one message size.
type entry struct {
	from, number, segment int
	predicted             bool
}

type exporter struct {
	strings.Builder
	notes
	chooses bool // some entry names an algorithm
}

// Export returns a file in the classic format, which Open MPI 4 and 5 both read, and notes on what has no counterpart.
// The text is empty if no rule has one.
func Export(book *rules.Book) (text string, notes []string) {
	var (
		ex      exporter
		byKind  [plan.Kinds][]coll.Rule
		written int
	)
	for _, r := range book.Rules {
		switch {
		case !rules.Network.Has(r):
			ex.add(r.Origin, "%s is no algorithm over messages, so coll_tuned has no counterpart; left out", r.Algorithm)
		case !slices.ContainsFunc(collectives[:], func(c collective) bool { return c.serves(r.Kind) }):
			ex.add(r.Origin, "coll_tuned has no rules for %v; left out", r.Kind)
		default:
			byKind[r.Kind] = append(byKind[r.Kind], r)
		}
	}
	for id := range collectives {
		if c := &collectives[id]; c.serves(c.kind) && byKind[c.kind] != nil {
			fmt.Fprintf(&ex, "\n%d # %s\n", id, c.name)
			ex.collective(c, byKind[c.kind])
			written++
		}
	}
	if !ex.chooses {
		return "", ex.list
	}
	if i := slices.IndexFunc(book.Rules, func(r coll.Rule) bool { return r.Predicted }); i >= 0 {
		ex.add(book.Rules[i].Origin, "this rule, like all with its mark, was predicted for Tutti and never measured; only a comment says so to Open MPI")
	}
	return fmt.Sprintf("%s%d # collectives\n%s", heading, written, ex.String()), ex.list
}

func (c *collective) serves(kind coll.Kind) bool { return c.algorithms != nil && c.kind == kind }

func (ex *exporter) collective(c *collective, list []coll.Rule) {
	var communicators []step[[]entry]
	for _, ranks := range pieces(list, 1, func(r coll.Rule) coll.Range { return r.Ranks }) {
		covering := slices.DeleteFunc(slices.Clone(list), func(r coll.Rule) bool { return !r.Ranks.Has(ranks.From) })
		parts := []coll.Range{ranks}
		if c.measure == allBlocks && ranks.From < ranks.To && len(ex.entries(c, covering, 1)) > 1 {
			ex.add(covering[0].Origin, bandsNote, c.name)
			parts = bands(ranks)
		}
		for _, part := range parts {
			if part.From <= math.MaxInt32 {
				communicators = append(communicators, step[[]entry]{part, ex.entries(c, covering, part.From)})
			}
		}
	}
	communicators = slices.CompactFunc(communicators, func(a, b step[[]entry]) bool { return slices.Equal(a.value, b.value) })
	fmt.Fprintf(ex, "%d # communicator sizes\n", len(communicators))
	for _, communicator := range communicators {
		fmt.Fprintf(ex, "  %d # ranks and up\n  %d # message sizes\n", communicator.From, len(communicator.value))
		for _, e := range communicator.value {
			name := "Open MPI's own choice"
			if e.number > 0 {
				name = c.algorithms[e.number-1].theirs
			}
			fanOut := FanOut(name)
			if e.predicted {
				name += ", predicted"
			}
			fmt.Fprintf(ex, "    %d %d %d %d # %s\n", e.from, e.number, fanOut, e.segment, name)
			ex.chooses = ex.chooses || e.number > 0
		}
	}
}

// pieces cuts the numbers from least up wherever a rule starts or ends.
func pieces(list []coll.Rule, least int, of func(coll.Rule) coll.Range) (cut []coll.Range) {
	edges := []int{least}
	for _, r := range list {
		if edges = append(edges, max(least, of(r).From)); of(r).To != plan.Unlimited {
			edges = append(edges, max(least, of(r).To+1))
		}
	}
	slices.Sort(edges)
	for i, edge := range slices.Compact(edges) {
		if cut = append(cut, coll.Range{From: edge, To: plan.Unlimited}); i > 0 {
			cut[i-1].To = edge - 1
		}
	}
	return cut
}

// entries flattens the rules that cover some number of ranks.
func (ex *exporter) entries(c *collective, list []coll.Rule, ranks int) (entries []entry) {
	if c.measure != allBlocks {
		ranks = 1
	}
	for _, bytes := range pieces(list, 0, func(r coll.Rule) coll.Range { return r.Bytes }) {
		var e entry
		i := slices.IndexFunc(list, func(r coll.Rule) bool { return r.Bytes.Has(bytes.From) })
		if c.measure == noBytes && bytes.From > 0 || bytes.From > math.MaxInt/ranks {
			if i >= 0 {
				ex.add(list[i].Origin, "Open MPI cannot tell the calls of %s from %d bytes up from shorter ones; left out", c.name, bytes.From)
			}
			continue
		}
		if i >= 0 {
			e = ex.counterpart(c, list[i])
			e.predicted = list[i].Predicted && e.number > 0
		}
		e.from = bytes.From * ranks
		entries = append(entries, e)
	}
	return slices.CompactFunc(entries, func(a, b entry) bool {
		return a.number == b.number && a.segment == b.segment && a.predicted == b.predicted
	})
}

func (ex *exporter) counterpart(c *collective, r coll.Rule) entry {
	if n := c.number(func(a algorithm) bool { return !a.segmented && a.ours == r.Algorithm }); n > 0 {
		return entry{number: n}
	}
	if n := c.number(func(a algorithm) bool { return a.segmented && a.ours == plan.NameOf(r.Algorithm) }); n > 0 {
		segment, _ := config.ParseSize(strings.TrimPrefix(r.Algorithm, plan.NameOf(r.Algorithm)+":")) // 0 if there is none
		return entry{number: n, segment: cmp.Or(segment, usualSegment) % wholeSegment}
	}
	n := c.number(func(a algorithm) bool { return a.ours == plan.NameOf(r.Algorithm) })
	if n == 0 {
		ex.add(r.Origin, "%s has no counterpart in %s; Open MPI's own choice applies", plan.NameOf(r.Algorithm), c.name)
	} else {
		ex.add(r.Origin, "the parameter of %s has no counterpart in %s; written as %s", r.Algorithm, c.name, c.algorithms[n-1].theirs)
	}
	return entry{number: n}
}
