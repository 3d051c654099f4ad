package flow

import (
	"slices"
	"sort"
)

// forgotten is the set of contexts that this rank has forgotten, in bounded memory. Contexts are mostly numbered in
// a row, so it holds runs of them. Only when those are too many does it lose the older half; a context that it has
// lost looks like one that this rank has yet to use.
type forgotten struct {
	newer, older []run // each in order
	failures     []run // the latest runs that have a cause
}

type run struct {
	first, last uint64
	cause       []byte // a context that has one is a run of its own
}

const (
	mostRuns     = 4096
	mostFailures = 64
)

// from returns the place of the first run that does not end before a context.
func from(runs []run, context uint64) int {
	return sort.Search(len(runs), func(i int) bool { return runs[i].last >= context })
}

func (f *forgotten) find(context uint64) (cause []byte, found bool) {
	for _, runs := range [...][]run{f.newer, f.older} {
		if i := from(runs, context); i < len(runs) && runs[i].first <= context {
			return runs[i].cause, true
		}
	}
	return nil, false
}

// add enters a context that find does not know.
func (f *forgotten) add(context uint64, cause []byte) {
	if len(f.newer) == mostRuns {
		f.newer, f.older = f.older[:0], f.newer
	}
	i, r := from(f.newer, context), run{context, context, cause}
	f.newer = slices.Insert(f.newer, i, r)
	f.merge(i)
	f.merge(i - 1)
	if cause != nil {
		f.failures = append(f.failures[max(0, len(f.failures)+1-mostFailures):], r)
	}
}

// merge joins a run with the next, if they touch.
func (f *forgotten) merge(i int) {
	if i < 0 || i+1 >= len(f.newer) {
		return
	}
	if a, b := &f.newer[i], &f.newer[i+1]; a.last+1 == b.first && a.cause == nil && b.cause == nil {
		a.last = b.last
		f.newer = slices.Delete(f.newer, i+1, i+2)
	}
}
