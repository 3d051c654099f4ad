package ps

import (
	"cmp"
	"fmt"
	"slices"
)

// longWait, in seconds, is more than a rank spends on its way from one call to the next by chance.
const longWait = 1

// Judge puts together the parts of each job, and finds its stragglers. The oldest job comes first.
func Judge(parts []Job) (jobs []Job) {
	places := map[string]int{}
	for _, part := range parts {
		if i, seen := places[part.ID]; seen && part.Size > len(part.Ranks) {
			jobs[i].Nodes, jobs[i].Ranks = jobs[i].Nodes+1, append(jobs[i].Ranks, part.Ranks...)
		} else {
			places[part.ID], jobs = len(jobs), append(jobs, part)
		}
	}
	for i := range jobs {
		job := &jobs[i]
		slices.SortFunc(job.Ranks, func(a, b Rank) int { return a.Rank - b.Rank })
		job.Ranks = slices.CompactFunc(job.Ranks, func(a, b Rank) bool { return a.Rank == b.Rank }) // a host may have two names
		job.blameByShares()
		job.blameByChains()
	}
	slices.SortStableFunc(jobs, func(a, b Job) int { return cmp.Compare(b.Seconds, a.Seconds) })
	return jobs
}

// blameByShares finds the ranks that wait under half as much as the usual one, if that waits much. It takes a job on
// one node: across several, a slow link would make any rank wait, and not least the one behind it.
func (j *Job) blameByShares() {
	if j.Nodes > 1 || len(j.Ranks) < j.Size {
		return
	}
	var waits []float64
	for _, r := range j.Ranks {
		waits = append(waits, r.Waited)
	}
	slices.Sort(waits)
	median := waits[len(waits)/2]
	for i, r := range j.Ranks {
		if median > j.Seconds/10 && r.Waited < median/2 && !r.hasEnded() {
			j.Ranks[i].Straggler = "it waits far less than the others"
		}
	}
}

// blameByChains follows each long wait to its end. A rank there that does not wait itself holds the chain up.
func (j *Job) blameByChains() {
	held := map[*Rank]int{}
	for i := range j.Ranks {
		end := &j.Ranks[i]
		for steps := 0; end != nil && end.Waiting >= longWait && end.State != "stopped" && steps < len(j.Ranks); steps++ {
			end = j.find(end.Peer)
		}
		if end != nil && end != &j.Ranks[i] && (end.Outside || end.State == "stopped") && !end.hasEnded() {
			held[end]++
		}
	}
	for r, n := range held {
		if r.Straggler = fmt.Sprintf("%d ranks wait for it", n); n == 1 {
			r.Straggler = "1 rank waits for it"
		}
	}
}

// find returns nil for a rank that has not been seen.
func (j *Job) find(rank *int) *Rank {
	if rank != nil {
		if i, found := slices.BinarySearchFunc(j.Ranks, *rank, func(r Rank, wanted int) int { return r.Rank - wanted }); found {
			return &j.Ranks[i]
		}
	}
	return nil
}

func (r Rank) hasEnded() bool { return r.State == "closed" || r.State == "dead" }

// advice says where to look next, if ranks wait much and none is to blame.
func (j *Job) advice() string {
	waitsMuch := func(r Rank) bool { return r.Waiting >= longWait || r.Waited > j.Seconds/2 }
	switch {
	case !slices.ContainsFunc(j.Ranks, waitsMuch) || slices.ContainsFunc(j.Ranks, func(r Rank) bool { return r.Straggler != "" }):
		return ""
	case len(j.Ranks) < j.Size:
		return "The waits single out no rank here. Name all of the job's hosts with --hosts to follow them further.\n"
	case j.Nodes > 1:
		return "The waits single out no rank. If the network may be slow, run tutti doctor --links on these hosts.\n"
	}
	return ""
}
