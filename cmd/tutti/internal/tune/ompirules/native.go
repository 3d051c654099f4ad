package ompirules

import (
	"slices"

	"github.com/tutti/tutti/coll"
)

// A Collective is what coll_tuned has for one of MPI's.
type Collective struct {
	ID         int
	Name       string
	Algorithms []Algorithm // numbered from 1
}

// An Algorithm is one of Open MPI's own.
type Algorithm struct {
	Name      string
	Segmented bool
}

// For returns the collective that tutti bench times under a kind's name: of the two reduce-scatters, that with blocks.
func For(kind coll.Kind) (found Collective) {
	for id, c := range slices.Backward(collectives[:]) {
		if c.serves(kind) {
			for _, a := range c.algorithms {
				found.Algorithms = append(found.Algorithms, Algorithm{a.theirs, a.segmented})
			}
			found.ID, found.Name = id, c.name
			break
		}
	}
	return found
}

// FanOut returns what a rule must give for an algorithm. Open MPI 6 takes it as the radix of Bruck's allgather, and
// never ends with 0.
func FanOut(algorithm string) int {
	if algorithm == "bruck" {
		return 2
	}
	return 0
}
