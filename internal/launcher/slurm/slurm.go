// Package slurm reads Slurm's environment variables.
package slurm

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// These bound a list, so that a damaged one cannot take all memory.
const (
	most        = 100_000
	longestName = 253
)

// Hosts expands a host list such as "cn[001-004,7],rack[1-2]n[0-3],login".
func Hosts(list string) (hosts []string, err error) {
	var entry []part
	for rest := list + ","; rest != ""; {
		i := strings.IndexAny(rest, "[],")
		if i < 0 || rest[i] == ']' {
			return nil, fmt.Errorf("the brackets of the host list %.60q do not pair up", list)
		}
		if rest[i] == '[' {
			ranges, after, _ := strings.Cut(rest[i+1:], "]") // without one, they end in a comma, which is an error
			spans, ok := spansOf(ranges)
			if !ok {
				return nil, fmt.Errorf("the host list %.60q has brackets that do not hold ranges such as 001-004,7", list)
			}
			entry, rest = append(entry, part{rest[:i], spans}), after
			continue
		}
		switch count, length := measure(entry); {
		case length+i == 0:
			return nil, fmt.Errorf("the host list %.60q has an empty name", list)
		case len(hosts)+count > most:
			return nil, fmt.Errorf("the ranges name over %d hosts; check the ends of %.60q", most, list)
		case length+i > longestName:
			return nil, fmt.Errorf("the host list %.60q has a name of over %d characters", list, longestName)
		}
		hosts, entry, rest = expand(hosts, make([]byte, 0, longestName), entry, rest[:i]), nil, rest[i+1:]
	}
	return hosts, nil
}

// A part of an entry is some text, and the numbers that may follow it.
type part struct {
	text  string
	spans []span
}

// A span keeps the width of its first number.
type span struct{ first, last, width int }

var rangeForm = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9}))?$`)

func spansOf(ranges string) (spans []span, ok bool) {
	for item := range strings.SplitSeq(ranges, ",") {
		m := rangeForm.FindStringSubmatch(item)
		if m == nil || number(m[2], math.MaxInt) < number(m[1], 0) {
			return nil, false
		}
		spans = append(spans, span{number(m[1], 0), number(m[2], number(m[1], 0)), len(m[1])})
	}
	return spans, true
}

// measure returns how many names some parts stand for, which stops just past the limit, and the length of the longest.
func measure(parts []part) (count, length int) {
	count = 1
	for _, p := range parts {
		numbers, digits := 0, 0
		for _, s := range p.spans {
			numbers, digits = min(numbers+s.last-s.first+1, most+1), max(digits, s.width, len(strconv.Itoa(s.last)))
		}
		count, length = min(count*numbers, most+1), length+len(p.text)+digits
	}
	return count, length
}

// expand appends the names that have a start, the parts, and an end.
func expand(names []string, start []byte, parts []part, end string) []string {
	if len(parts) == 0 {
		return append(names, string(start)+end)
	}
	for _, s := range parts[0].spans {
		for n := s.first; n <= s.last; n++ {
			digits := strconv.Itoa(n)
			longer := append(append(append(start, parts[0].text...), "000000000"[:max(0, s.width-len(digits))]...), digits...)
			names = expand(names, longer, parts[1:], end)
		}
	}
	return names
}

func number(digits string, otherwise int) int {
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return otherwise
}

var countForm = regexp.MustCompile(`^(\d{1,9})(?:\(x(\d{1,9})\))?$`)

// Counts expands a list of counts for each host, such as "2(x3),1".
func Counts(list string) (counts []int, err error) {
	for item := range strings.SplitSeq(list, ",") {
		m := countForm.FindStringSubmatch(item)
		if m == nil || len(counts)+number(m[2], 1) > most {
			return nil, fmt.Errorf("%.60q is not a list of counts such as 2(x3),1", list)
		}
		counts = append(counts, slices.Repeat([]int{number(m[1], 0)}, number(m[2], 1))...)
	}
	return counts, nil
}
