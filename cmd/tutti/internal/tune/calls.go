package tune

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/rules"
	"github.com/tutti/tutti/internal/textfile"
)

const (
	leastSize    = 8
	largestSize  = 1 << 30
	modestBuffer = 16 << 20 // the most that a size nobody asked for may take on a rank
	largestStats = 64 << 20 // they come amid all else that a program prints
)

var (
	ladder = []int{leastSize, 64, 512, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20}

	// usualKinds has first those that programs spend most time in.
	usualKinds = []coll.Kind{
		coll.Allreduce, coll.Bcast, coll.Barrier, coll.Reduce, coll.Allgather, coll.Alltoall, coll.ReduceScatter,
		coll.Gather, coll.Scatter, coll.Scan, coll.Exscan,
	}
	blockPerRank = []coll.Kind{coll.Allgather, coll.Alltoall, coll.ReduceScatter, coll.Gather, coll.Scatter}
)

// isSized reports whether rules can tell a collective's calls apart, or need not.
func isSized(kind coll.Kind) bool { return slices.Contains(usualKinds, kind) }

// roundSize rounds up to a power of two.
func roundSize(size int) int { return 1 << bits.Len(uint(max(size, leastSize)-1)) }

// calls returns those to tune for, in the order in which the budget goes to them: a program's costliest first, or
// else the quickest.
func (cfg Config) calls(ranks int) (calls []plan.Query, err error) {
	if ranks < 2 {
		return nil, errors.New("a job of one rank has nothing to tune; start more")
	}
	kinds := usualKinds
	if len(cfg.Kinds) > 0 {
		kinds = cfg.Kinds
	}
	if i := slices.IndexFunc(kinds, func(k coll.Kind) bool { return !isSized(k) }); i >= 0 {
		return nil, fmt.Errorf("%v has one algorithm, and no length that all ranks know, so nothing to tune; leave it out", kinds[i])
	}
	if cfg.Stats != "" {
		text, err := textfile.Read(cfg.Stats, "file of statistics", largestStats)
		if err != nil {
			return nil, err
		}
		return parseStats(cfg.Stats, text, kinds, ranks)
	}
	sizes := ladder
	if len(cfg.Sizes) > 0 {
		sizes = slices.Sorted(slices.Values(cfg.Sizes))
	}
	for _, size := range sizes {
		if size > largestSize {
			return nil, fmt.Errorf("cannot tune calls of %s; give sizes up to %s", config.FormatSize(size), config.FormatSize(largestSize))
		}
		for _, kind := range kinds {
			call := rules.Call(kind, ranks, roundSize(size))
			isHuge := len(cfg.Sizes) == 0 && slices.Contains(blockPerRank, kind) && size*ranks > modestBuffer
			if !isHuge && !slices.Contains(calls, call) {
				calls = append(calls, call)
			}
		}
	}
	return calls, nil
}

var (
	// statsLine matches what TUTTI_STATS prints, behind any tag of a launcher's.
	statsLine = regexp.MustCompile(`tutti:\s+(\w+)\s+served=`)
	// statsBuckets matches the lists of the calls that rules decide.
	statsBuckets = regexp.MustCompile(`\s(?:sizes|passed_for_rules)=(\S*)`)
)

func parseStats(path, text string, kinds []coll.Kind, ranks int) (calls []plan.Query, _ error) {
	const messageBytes = 16 << 10 // about as many as could move in the time of an empty call
	cost := map[plan.Query]float64{}
	for i, line := range strings.Split(strings.ToLower(text), "\n") {
		match := statsLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		kind, err := rules.ParseKind(strings.TrimSuffix(profile.Blocking(match[1]), "_block"))
		if err != nil || !slices.Contains(kinds, kind) {
			continue
		}
		var buckets []string
		for _, list := range statsBuckets.FindAllStringSubmatch(line, -1) {
			buckets = append(buckets, strings.Split(list[1], ",")...)
		}
		for _, bucket := range buckets {
			bytes, number, _ := strings.Cut(bucket, ":")
			size, sizeErr := config.ParseSize(bytes)
			count, countErr := strconv.ParseUint(number, 10, 64)
			if sizeErr != nil || countErr != nil {
				return nil, fmt.Errorf("%s:%d: %.40q is not a size and a count, such as 64K:120; give the line as Tutti printed it", path, i+1, bucket)
			}
			if kind == coll.ReduceScatter {
				size /= ranks // it is counted by its whole input
			}
			call := rules.Call(kind, ranks, roundSize(min(size, largestSize)))
			if !slices.Contains(calls, call) {
				calls = append(calls, call)
			}
			cost[call] += float64(count) * float64(call.Bytes+messageBytes)
		}
	}
	if calls == nil {
		return nil, fmt.Errorf("%s has no call to tune for; run the program with TUTTI_STATS=1, and save its standard error", path)
	}
	slices.SortStableFunc(calls, func(a, b plan.Query) int { return cmp.Compare(cost[b], cost[a]) })
	return calls, nil
}
