package coll

// A Rule names the algorithm for some calls. Of the rules that cover a call, the first whose algorithm can make it counts.
type Rule struct {
	Kind Kind // the rules of an allgather and a reduce-scatter also hold for their v-forms
	// Bytes are those of an allgather's whole result, of a reduce-scatter's whole input, and otherwise of one rank's
	// buffer or block. Where only pairs of ranks know their lengths, they are 0.
	Ranks, Bytes Range
	Algorithm    string // a name, and perhaps a colon and a parameter: "ring", "knomial:4"
	Crowded      bool   // it is only for ranks that take turns on their CPUs
	Predicted    bool   // it comes from a model, and not from a measurement
	Origin       string // for messages: a file and a line, say
}

// A Range includes both its ends. An open one ends at math.MaxInt.
type Range struct{ From, To int }

// Has reports whether n is in the range.
func (r Range) Has(n int) bool { return r.From <= n && n <= r.To }
