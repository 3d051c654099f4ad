package report

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tutti/tutti/internal/engine/profile"
)

const (
	longestTime = 1e15  // seconds: far beyond any job, and no sum of such overflows
	rounding    = 1.001 // how far a part may exceed its whole
)

func check(p *profile.Profile) error {
	if len(p.Ranks) == 0 {
		return errors.New("it has no ranks")
	}
	for i, r := range p.Ranks {
		if err := checkRank(r); err != nil {
			return fmt.Errorf("rank %d %w", i, err)
		}
	}
	for i, c := range p.Collectives {
		if err := checkCollective(c, len(p.Ranks)); err != nil {
			return fmt.Errorf("collective %d (%.40q) %w", i+1, c.Name, err)
		}
	}
	for _, f := range p.Functions {
		if err := checkCost(f.Cost); err != nil {
			return fmt.Errorf("function %.40q %w", f.Name, err)
		}
	}
	return nil
}

func checkRank(r profile.Rank) error {
	if r.Seconds == 0 && len(r.In) > 0 {
		return errors.New("has times in calls, but none for its run")
	}
	return cmp.Or(checkTimes(r.Seconds, r.Waiting, r.Delayed), checkTimes(slices.Collect(maps.Values(r.In))...),
		checkWaiting(r.Waiting, r.In[profile.Collectives]))
}

func checkCollective(c profile.Collective, ranks int) error {
	switch {
	case c.Name == "":
		return errors.New("has no name")
	case c.Bytes < 0:
		return fmt.Errorf("has a negative length, %d", c.Bytes)
	case c.Ranks < 0 || c.Ranks > ranks:
		return fmt.Errorf("has %d ranks in a job of %d", c.Ranks, ranks)
	}
	err := cmp.Or(checkCost(c.Cost), checkTimes(c.Waiting), checkWaiting(c.Waiting, c.Seconds))
	for _, late := range c.Late {
		if late.Rank < 0 || late.Rank >= ranks {
			return fmt.Errorf("has the late rank %d, but the job's ranks are 0 to %d", late.Rank, ranks-1)
		}
		err = cmp.Or(err, checkTimes(late.Seconds), checkWaiting(late.Seconds, c.Waiting))
	}
	for _, site := range c.Sites {
		err = cmp.Or(err, checkCost(site.Cost))
	}
	return err
}

func checkCost(c profile.Cost) error {
	if c.Calls < 0 {
		return fmt.Errorf("has a negative number of calls, %d", c.Calls)
	}
	return checkTimes(c.Seconds)
}

func checkTimes(times ...float64) error {
	for _, seconds := range times {
		if seconds < 0 {
			return fmt.Errorf("has a negative time, %g s", seconds)
		}
		if seconds > longestTime {
			return fmt.Errorf("has a time of %g s, which no job takes", seconds)
		}
	}
	return nil
}

func checkWaiting(part, whole float64) error {
	if part > whole*rounding {
		return fmt.Errorf("waits for %g s out of %g s", part, whole)
	}
	return nil
}
