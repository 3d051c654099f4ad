// Package profile records where the ranks of a job spend their time, and writes that as the file that TUTTI_PROFILE names.
//
// Ranks say nothing to each other while the program runs. Each keeps totals, and the times at which it entered a sample
// of its collective calls. At the end they compare those times, which shows who waited for whom.
package profile

import (
	"strings"
	"time"
)

// Version is that of the file. It rises when a field goes or changes its meaning. A new field leaves it alone.
const Version = 1

// A Profile is the whole file, as JSON. Times are in seconds. Outside Ranks, times and calls are summed over the ranks.
type Profile struct {
	Version int       `json:"version"`
	Date    time.Time `json:"date"`
	Program string    `json:"program"`           // its name, without arguments
	Tutti   string    `json:"tutti"`             // its version
	Library string    `json:"library,omitempty"` // the MPI library, if there is one
	// OnlyCollectives says that no other calls could be seen, so their time counts as computing.
	OnlyCollectives bool `json:"only_collectives,omitempty"`
	// Sampled says that there were too many calls to compare all, so the times of waiting are estimates.
	Sampled bool `json:"sampled,omitempty"`

	Ranks       []Rank       `json:"ranks"`
	Collectives []Collective `json:"collectives"` // the costliest first
	Functions   []Function   `json:"functions"`   // all other calls, the costliest first
}

// A Class is a kind of call.
type Class string

// The classes.
const (
	Collectives  Class = "collectives"
	PointToPoint Class = "point_to_point" // and all waiting for requests
	OneSided     Class = "one_sided"
	IO           Class = "io"
	Management   Class = "management" // making and freeing communicators
)

// Classes lists them in the order of a report.
var Classes = []Class{Collectives, PointToPoint, OneSided, IO, Management}

// A Rank is one rank's run, from the end of start-up to the start of shutdown. What is in no class was computing.
// The classes of a rank with several threads may add up to more than its run.
type Rank struct {
	Host    string            `json:"host"`
	Seconds float64           `json:"seconds"`
	In      map[Class]float64 `json:"in"`
	Waiting float64           `json:"waiting"` // in collectives, for a late rank
	Delayed float64           `json:"delayed"` // how long all others together have waited for this one
}

// A Key tells the rows of collectives apart.
type Key struct {
	Name string `json:"name"` // as in TUTTI_STATS
	// Communicator is its name, or else its ranks in the job. Those that are alike in both count as one.
	Communicator string `json:"communicator"`
	Ranks        int    `json:"ranks"`
	// Bytes is the length of the calls, as in TUTTI_STATS, rounded up to a power of two.
	Bytes int `json:"bytes"`
	// PassedFor is why the MPI library ran the calls, as in TUTTI_STATS. It is empty if Tutti did.
	PassedFor string `json:"passed_for,omitempty"`
}

// A Collective is the calls of one key.
type Collective struct {
	Key
	Cost
	Waiting float64 `json:"waiting"`         // the part of Seconds before a late rank came; the rest moved data
	Late    []Late  `json:"late,omitempty"`  // the few ranks that most of that was for, the latest first
	Sites   []Site  `json:"sites,omitempty"` // the few that cost most, in order
}

// A Cost is some calls and their time.
type Cost struct {
	Calls   int     `json:"calls"`
	Seconds float64 `json:"seconds"`
}

func (c *Cost) add(more Cost) { c.Calls, c.Seconds = c.Calls+more.Calls, c.Seconds+more.Seconds }

// Late is the time that others have waited for one rank of the job.
type Late struct {
	Rank    int     `json:"rank"`
	Seconds float64 `json:"seconds"`
}

// A Site is the calls from one place.
type Site struct {
	Place
	Cost
}

// A Place is where a program makes a call. A Go program has File and Line, and any other has Object and Offset.
type Place struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`

	Object   string `json:"object,omitempty"`   // the path of the program or the library
	Offset   uint64 `json:"offset,omitempty"`   // an address within the call instruction, as the object's symbols count
	Modified int64  `json:"modified,omitempty"` // when the object last was, in Unix seconds
}

// A Function is the calls of one that is not a collective.
type Function struct {
	Name  string `json:"name"` // in lower case, without MPI_
	Class Class  `json:"class"`
	Cost
}

// Blocking returns the name of a collective's blocking form, given that of any.
func Blocking(name string) string { return strings.TrimPrefix(strings.TrimSuffix(name, "_init"), "i") }
