// Package hostfile reads lists of hosts, as Open MPI, MPICH, PBS, Grid Engine and Slurm spell them.
package hostfile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/tutti/tutti/internal/textfile"
)

// A Host is a machine to run ranks on. Neither of its names can be taken for an option, or means anything to a shell.
type Host struct {
	Name  string // as first listed; an IPv6 address has no brackets
	User  string // empty: the usual one
	Slots int    // 0: it was named once, without a count
}

// largest is far more than a line for each rank of the largest job. It stops a wrong path, such as /dev/zero.
const largest = 4 << 20

// Read returns the hosts in a file, each once, in the order in which they first appear.
func Read(path string) ([]Host, error) {
	text, err := textfile.Read(path, "hostfile", largest)
	if err != nil {
		return nil, err
	}
	return parseFile(path, text)
}

// gridEngineForm is a host and its slots, followed by a queue and by processors, which do not matter here.
var gridEngineForm = regexp.MustCompile(`^([\s\pZ]*[^\s,]+[\s\pZ]+\d+)[\s\pZ]+[\w.-]+@[\w.-]+(?:[\s\pZ]+(?:UNDEFINED|<NULL>|[\d,:-]+))?[\s\pZ]*$`)

func parseFile(path, text string) ([]Host, error) {
	var l list
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		line, _, _ = strings.Cut(line, "//")
		if m := gridEngineForm.FindStringSubmatch(line); m != nil {
			line = m[1]
		}
		if err := l.addAll(line); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
		}
	}
	if len(l.hosts) == 0 {
		return nil, fmt.Errorf("%s has no host with a slot; write one a line, as in: cn1 slots=4", path)
	}
	return l.hosts, nil
}

// Parse is like [Read], for a list with commas such as "a,b:4".
func Parse(text string) ([]Host, error) {
	var l list
	if err := l.addAll(strings.ReplaceAll(text, "\n", ",")); err != nil {
		return nil, err
	}
	if len(l.hosts) == 0 {
		return nil, errors.New("no host with a slot is named; write a list such as cn1,cn2:4")
	}
	return l.hosts, nil
}

// A list gathers hosts. One that is named again gains slots.
type list struct {
	hosts      []Host
	index      map[string]int // by name, in lower case
	fromRanges int            // hosts beyond one for each entry
}

// mostFromRanges keeps a short list from taking all memory.
const mostFromRanges = 100_000

// entryForm leaves the commas between brackets to the entry.
var entryForm = regexp.MustCompile(`(?:\[[^\[\]]*\]|[^,])+`)

func (l *list) addAll(entries string) error {
	for _, text := range entryForm.FindAllString(entries, -1) {
		if strings.TrimSpace(text) == "" {
			continue
		}
		e, err := parseEntry(text)
		if l.fromRanges += max(0, len(e.hosts)-1); l.fromRanges > mostFromRanges {
			return fmt.Errorf("the ranges name over %d hosts; check their ends", mostFromRanges)
		}
		for _, name := range e.hosts {
			if err == nil && e.slots != 0 {
				err = l.add(Host{Name: name, User: e.user, Slots: max(0, e.slots)})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (l *list) add(h Host) error {
	key := strings.ToLower(h.Name)
	i, again := l.index[key]
	if !again {
		if l.index == nil {
			l.index = map[string]int{}
		}
		l.index[key], l.hosts = len(l.hosts), append(l.hosts, h)
		return nil
	}
	first := &l.hosts[i]
	if first.User == "" {
		first.User = h.User
	}
	if h.User != "" && h.User != first.User {
		return fmt.Errorf("%.60s is listed for both %.30s and %.30s; a host has one user", h.Name, first.User, h.User)
	}
	first.Slots = max(1, first.Slots) + max(1, h.Slots)
	return nil
}
