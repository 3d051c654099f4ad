package profile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/ranks"
)

// A Job is one rank's way to the others, at the start and the end of its run.
type Job struct {
	Peers
	Rank, Size int
	Host       string
}

func (j *Job) tree() *tree { return newTree(j.Peers, ranks.UpTo(j.Size), j.Rank) }

// Begin starts the run. All ranks call it.
func (r *Recorder) Begin(job *Job) (err error) {
	r.clock, err = job.tree().readClocks()
	r.started = Now()
	return err
}

// End ends the run. All ranks call it, and rank 0 gets the profile, but for the fields that describe the program.
func (r *Recorder) End(job *Job) (*Profile, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	run, all := time.Duration(Now()-r.started), job.tree()
	last, err := all.readClocks()
	if err != nil {
		return nil, err
	}
	if err := r.findWaits(job, between(r.clock, last)); err != nil {
		return nil, err
	}
	p := r.own(job, run)
	err = all.up(func(data []byte) error {
		var theirs Profile
		err := json.Unmarshal(data, &theirs)
		p.merge(&theirs)
		return err
	}, func() ([]byte, error) { return json.Marshal(p) })
	if err != nil || job.Rank != 0 {
		return nil, err
	}
	p.conclude()
	return p, nil
}

func (r *Recorder) findWaits(job *Job, common func(Time) Time) error {
	var all []*comparison
	// All go through their groups in one order, so none waits for another in a circle.
	for _, text := range slices.Sorted(maps.Keys(r.groups)) {
		some, err := r.groups[text].compare(job.Peers, job.Rank, common)
		if err != nil {
			return err
		}
		all = append(all, some...)
	}
	err := passBlame(all)
	for _, c := range all {
		c.enter(r.list)
	}
	return err
}

// own returns the profile of this rank alone.
func (r *Recorder) own(job *Job, run time.Duration) *Profile {
	rank, part := Rank{Host: job.Host, Seconds: run.Seconds(), In: map[Class]float64{}}, new(Profile)
	for key, w := range r.rows {
		c := Collective{Key: key.spell(job.Size), Cost: w.Cost}
		for late, seconds := range w.waited {
			seconds *= w.Seconds / max(w.sampled, seconds)
			c.Waiting, c.Late = c.Waiting+seconds, append(c.Late, Late{late, seconds})
		}
		for place, cost := range w.sites {
			c.Sites = append(c.Sites, Site{*place, *cost})
		}
		c.Sites = mergeSites(nil, c.Sites)
		rank.In[Collectives], rank.Waiting = rank.In[Collectives]+c.Seconds, rank.Waiting+c.Waiting
		part.Collectives = append(part.Collectives, c)
	}
	for _, f := range r.functions {
		rank.In[f.Class], part.Functions = rank.In[f.Class]+f.Seconds, append(part.Functions, *f)
	}
	for _, g := range r.groups {
		for _, s := range g.sequences {
			part.Sampled = part.Sampled || s.calls > allKept
		}
	}
	p := &Profile{Ranks: []Rank{rank}, Collectives: []Collective{}, Functions: []Function{}}
	p.merge(part)
	return p
}

func (k rowKey) spell(jobSize int) Key {
	key := Key{Name: k.name, Communicator: k.communicator, Bytes: k.bytes, PassedFor: k.passedFor}
	if k.group == nil {
		key.Communicator = cmp.Or(key.Communicator, "an intercommunicator")
		return key
	}
	const longest = 60
	unnamed := "ranks " + k.group.text
	if key.Ranks = k.group.members.Len(); key.Ranks == jobSize && k.group.members.IsSpaced(0, 1) {
		unnamed = "world"
	} else if len(unnamed) > longest {
		unnamed = unnamed[:strings.LastIndex(unnamed[:longest], ",")] + ",…"
	}
	key.Communicator = cmp.Or(key.Communicator, unnamed)
	return key
}

// describe writes ranks as 0-3,8 or, with a stride, as 0-6:2.
func describe(members ranks.List) string {
	var runs []string
	members.Runs(func(first, stride, count int) {
		switch last := first + stride*(count-1); {
		case count == 1:
			runs = append(runs, fmt.Sprint(first))
		case stride == 1:
			runs = append(runs, fmt.Sprint(first, "-", last))
		case count == 2:
			runs = append(runs, fmt.Sprint(first, ",", last))
		default:
			runs = append(runs, fmt.Sprint(first, "-", last, ":", stride))
		}
	})
	return strings.Join(runs, ",")
}
