package tutti

import "time"

// Stats sums up a rank's calls of one collective.
type Stats struct {
	Calls int           // that have returned, apart from those refused for their arguments
	Bytes int           // of src; of dst in a bcast or a scatter; of the longest block in an alltoall
	Time  time.Duration // inside the calls, which includes waiting for other ranks
}

// Stats returns what this rank has done so far on all its communicators, by the collective's name, such as "allreduce".
// It returns nil unless [WithStats] or TUTTI_STATS=1 has turned counting on.
// It is not collective, and any goroutine may call it at any time, even after Close.
func (c *Comm) Stats() map[string]Stats {
	totals := c.engine().Process().Stats.Totals()
	if totals == nil {
		return nil
	}
	stats := make(map[string]Stats, len(totals))
	for collective, total := range totals {
		stats[collective] = Stats(total)
	}
	return stats
}
