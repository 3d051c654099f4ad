package ompirules

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
)

// wholeSegment is the longest that Tutti takes. It stands for Open MPI's 0, which is no segments.
const wholeSegment = 1 << 30

type importer struct {
	*scanner
	notes
	hasFifthColumn bool
}

// Import returns the rules in the text of one of Open MPI's files, and notes on what has no counterpart.
func Import(path, text string) (rules []coll.Rule, notes []string, _ error) {
	im := importer{scanner: newScanner(path, text)}
	im.hasFifthColumn = im.version() > 1
	var byNumber [len(collectives)][]coll.Rule // a collective that comes again replaces its rules
	for n := im.number("the number of collectives"); n > 0 && im.err == nil; n-- {
		if id := im.number("a collective's number"); id < len(collectives) {
			byNumber[id] = im.collective(&collectives[id])
		} else {
			im.fail("Open MPI has no collective %d; they are 0 to %d, so check the counts above", id, len(collectives)-1)
		}
	}
	if im.err != nil {
		return nil, nil, im.err
	}
	if len(im.words) > 0 {
		im.take()
		im.add(im.origin(), "the counts above end the rules before this point, so the rest is ignored, as in Open MPI")
	}
	return slices.Concat(byNumber[:]...), im.list, nil
}

// A step is an entry of a list, which holds up to the next.
type step[T any] struct {
	coll.Range
	value T
}

// steps reads a count, and so many sizes that each have a value.
func steps[T any](s *scanner, size string, value func(first bool, from int) T) (list []step[T]) {
	for n := s.number("the number of " + size + "s"); n > 0 && s.err == nil; n-- {
		from, first := s.number("a "+size), len(list) == 0
		if !first {
			last := &list[len(list)-1]
			if last.To = from - 1; from < last.From {
				s.fail("the %s %d comes after %d; sort them upwards, or check the counts above", size, from, last.From)
			}
		}
		list = append(list, step[T]{coll.Range{From: from, To: plan.Unlimited}, value(first, from)})
	}
	return list
}

func (im *importer) collective(c *collective) (rules []coll.Rule) {
	origin := im.origin()
	if c.algorithms == nil {
		im.add(origin, "Tutti has no rules for %s alone; left out", c.name)
	}
	communicators := steps(im.scanner, "communicator size", func(bool, int) []step[coll.Rule] {
		return steps(im.scanner, "message size", func(first bool, from int) coll.Rule { return im.entry(c, first, from) })
	})
	for i, communicator := range communicators {
		ranks := []coll.Range{communicator.Range}
		if i == 0 {
			ranks[0].From = 1 // Open MPI applies the first entry to smaller communicators too
		}
		if c.measure == allBlocks && len(communicator.value) > 1 {
			im.add(origin, bandsNote, c.name)
			ranks = bands(ranks[0])
		}
		for _, band := range ranks {
			for _, message := range communicator.value {
				r := message.value
				r.Ranks, r.Bytes = band, c.ourBytes(message.Range, max(1, band.From))
				if r.Algorithm != "" && r.Ranks.From <= r.Ranks.To && r.Bytes.From <= r.Bytes.To {
					rules = append(rules, r)
				}
			}
		}
	}
	return rules
}

func (c *collective) ourBytes(theirs coll.Range, ranks int) coll.Range {
	switch {
	case theirs.To < theirs.From:
	case c.measure == noBytes:
		return plan.UpTo(plan.Unlimited)
	case c.measure == allBlocks:
		if theirs.From > 0 {
			theirs.From = (theirs.From-1)/ranks + 1
		}
		if theirs.To != plan.Unlimited {
			theirs.To /= ranks
		}
	}
	return theirs
}

// entry reads what follows a message size. The rule has no algorithm if Tutti is to choose.
func (im *importer) entry(c *collective, first bool, from int) coll.Rule {
	r := coll.Rule{Kind: c.kind, Origin: im.origin()}
	if first && from != 0 {
		im.fail("the first message size is %d, for which Open MPI drops the whole file; make it 0, or check the counts above", from)
	}
	number, _, segment := im.number("an algorithm's number"), im.number("a fan-out"), im.number("a segment's size")
	if im.hasFifthColumn && im.lineGoesOn() && im.number("a limit on requests") != 0 {
		im.add(r.Origin, "a limit on requests has no counterpart; left out")
	}
	switch {
	case number == 0 || c.algorithms == nil:
	case number > len(c.algorithms):
		im.add(r.Origin, "algorithm %d of %s has no counterpart; Tutti's default applies", number, c.name)
	case c.measure == noBytes && from > 0:
		im.add(r.Origin, "Open MPI does not size %s by its count, so only the entry for 0 bytes is taken", c.name)
	default:
		a := c.algorithms[number-1]
		switch r.Algorithm = a.ours; {
		case a.ours == "":
			im.add(r.Origin, "%s of %s has no counterpart; Tutti's default applies", a.theirs, c.name)
		case a.segmented && segment == 0:
			r.Algorithm += ":" + config.ExactSize(wholeSegment)
		case a.segmented:
			r.Algorithm += ":" + config.ExactSize(min(segment, wholeSegment))
		case segment != 0:
			im.add(r.Origin, "the segments of %s have no counterpart in %s; left out", a.theirs, a.ours)
		}
	}
	return r
}
