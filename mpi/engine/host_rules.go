package main

// #include "engine.h"
import "C"

import (
	"slices"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
)

// flatFrom returns the length from which Tutti could only make the host's own kind of algorithm from the host's own
// messages. Whoever has given rules for that wants it to.
func (c *comm) flatFrom(kind coll.Kind) int {
	wanted := slices.ContainsFunc(c.Rules().Rules, func(r coll.Rule) bool { return rules.Network.Has(r) || r.Algorithm == "tutti" })
	if wanted || !c.Process().OverHost || !c.SpansNodes() {
		return plan.Unlimited
	}
	return c.FlatFrom(kind)
}

// hostIsFaster reports whether that is so for every call.
func (c *comm) hostIsFaster() bool { return c.flatFrom(coll.Barrier) == 0 }

// hostRules returns the rules of the collectives that have one for the host. The shim applies them, since a call into
// Go would cost a short collective more than the host could save.
func (c *comm) hostRules() (list []C.struct_host_rule) {
	for kind := range plan.Kinds {
		if from := c.flatFrom(kind); from != plan.Unlimited {
			list = append(list, C.struct_host_rule{kind: uint32(kind), verdict: C.FLAT, from: C.size_t(from), to: plan.Unlimited})
		}
		needed := len(list)
		for _, row := range c.Rules().MPI.Rows[plan.Ruled(kind)] {
			if !row.Ranks.Has(c.Size()) {
				continue
			}
			rule := C.struct_host_rule{kind: uint32(kind), verdict: C.FOR_TUTTI, from: C.size_t(row.Bytes.From), to: C.size_t(row.Bytes.To)}
			if row.Choice.(rules.Server) {
				rule.verdict, needed = C.FOR_HOST, len(list)+1
			}
			list = append(list, rule)
		}
		list = list[:needed]
	}
	return list
}
