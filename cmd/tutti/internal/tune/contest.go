package tune

import (
	"cmp"
	"slices"
)

const (
	// margin is the least factor of speed that is worth a rule.
	margin = 1.04

	// A candidate is out when even its best time is this many times the leader's.
	hopeless = 1.5

	// In a duel a win by the margin scores 1 and anything else -2, and the challenger must reach 7 before it falls to
	// -5. Whatever the noise is like, one that is no faster by the margin gets there in under 3 % of duels.
	win, loss        = 1, -2
	victory, defeat  = 7, -5
	mostPairsInADuel = 19
)

// A contest finds whether any algorithm beats the incumbent at one point.
type contest struct {
	incumbent string
	time      func(algorithm string) (microseconds float64, _ error)
}

// hold returns the challenger that wins, with its time and the incumbent's, or else "".
func (c contest) hold(challengers []string) (winner string, before, after float64, _ error) {
	finalists, err := c.screen(challengers)
	for _, finalist := range finalists {
		var won bool
		if won, before, after, err = c.duel(finalist); won {
			return finalist, before, after, nil
		} else if err != nil {
			break
		}
	}
	return "", 0, 0, err
}

type entrant struct {
	algorithm string
	times     []float64
}

// screen returns the challengers that seem faster than the incumbent, two at most and the faster first. Each round
// times those that are left, and drops the slowest third and the hopeless.
func (c contest) screen(challengers []string) (finalists []string, _ error) {
	field := []*entrant{{algorithm: c.incumbent}}
	for _, algorithm := range challengers {
		if algorithm != c.incumbent {
			field = append(field, &entrant{algorithm: algorithm})
		}
	}
	const leastRounds, mostFinalists = 3, 2
	incumbent := field[0]
	for round := 1; len(field) > 1 && (round <= leastRounds || len(field) > mostFinalists+1); round++ {
		for _, e := range field {
			t, err := c.time(e.algorithm)
			if err != nil {
				return nil, err
			}
			e.times = append(e.times, t)
		}
		slices.SortStableFunc(field, func(a, b *entrant) int { return cmp.Compare(a.pace(), b.pace()) })
		stay, limit := len(field), hopeless*field[0].pace()
		if round == 1 {
			limit *= hopeless // one time may have been a hiccup
		} else {
			stay = max(mostFinalists, stay*2/3)
		}
		field = slices.DeleteFunc(field, func(e *entrant) bool {
			stay--
			return e != incumbent && (stay < 0 || slices.Min(e.times) > limit)
		})
	}
	for _, e := range field {
		if e != incumbent && len(finalists) < mostFinalists && e.pace()*margin < incumbent.pace() {
			finalists = append(finalists, e.algorithm)
		}
	}
	return finalists, nil
}

func (e *entrant) pace() float64 { return median(e.times) }

// median takes the lower of two middle values, since noise mostly adds time.
func median(times []float64) float64 { return slices.Sorted(slices.Values(times))[(len(times)-1)/2] }

// duel is the second measurement. It owes nothing to the screening, whose winner may just have been the luckiest.
// The two are timed in pairs, so that a drift in the machine's speed touches both.
func (c contest) duel(challenger string) (won bool, before, after float64, _ error) {
	sides := [2]entrant{{algorithm: c.incumbent}, {algorithm: challenger}}
	score := 0
	for pair := 0; pair < mostPairsInADuel && defeat < score && score < victory; pair++ {
		for turn := range sides {
			side := &sides[(pair+turn)%2]
			t, err := c.time(side.algorithm)
			if err != nil {
				return false, 0, 0, err
			}
			side.times = append(side.times, t)
		}
		if sides[1].times[pair]*margin < sides[0].times[pair] {
			score += win
		} else {
			score += loss
		}
	}
	before, after = sides[0].pace(), sides[1].pace()
	return score >= victory && after*margin < before, before, after, nil
}
