// Package slurm reads Slurm's environment variables.
package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// most bounds a list, so that a damaged one cannot take all memory.
const most = 1 << 20

// Hosts expands a host list such as "cn[001-004,7],rack[1-2]n[0-3],login".
func Hosts(list string) (hosts []string, err error) {
	names := []string{""} // what the current entry expands to so far
	for rest := list + ","; rest != ""; {
		i := strings.IndexAny(rest, "[],")
		if i < 0 || rest[i] == ']' {
			return nil, fmt.Errorf("the brackets of the host list %q do not pair up", list)
		}
		for j := range names {
			names[j] += rest[:i]
		}
		if rest[i] == ',' {
			if names[0] == "" || len(hosts)+len(names) > most {
				return nil, fmt.Errorf("the host list %q has an empty name, or too many", list)
			}
			hosts, names, rest = append(hosts, names...), []string{""}, rest[i+1:]
			continue
		}
		ranges, after, _ := strings.Cut(rest[i+1:], "]") // without one, they end in a comma, which is an error
		numbers, ok := expand(ranges, most/len(names))
		if !ok {
			return nil, fmt.Errorf("the host list %q has brackets that do not hold ranges such as 001-004,7", list)
		}
		var longer []string
		for _, name := range names {
			for _, number := range numbers {
				longer = append(longer, name+number)
			}
		}
		names, rest = longer, after
	}
	return hosts, nil
}

var rangeForm = regexp.MustCompile(`^(\d{1,9})(?:-(\d{1,9}))?$`)

// expand keeps the width of each range's first number.
func expand(ranges string, limit int) (numbers []string, ok bool) {
	for item := range strings.SplitSeq(ranges, ",") {
		m := rangeForm.FindStringSubmatch(item)
		if m == nil {
			return nil, false
		}
		first, last := number(m[1], 0), number(m[2], number(m[1], 0))
		if last < first || len(numbers)+last-first >= limit {
			return nil, false
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(m[1]), n))
		}
	}
	return numbers, true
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
			return nil, fmt.Errorf("%q is not a list of counts such as 2(x3),1", list)
		}
		counts = append(counts, slices.Repeat([]int{number(m[1], 0)}, number(m[2], 1))...)
	}
	return counts, nil
}
