package rules

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/textfile"
)

// docs/tuning.md describes the format.
const (
	version     = 1
	firstLine   = "tutti rules "
	largestFile = 1 << 20
)

// Read returns the text of a rules file.
func Read(path string) (string, error) {
	text, err := textfile.Read(path, "rules file", largestFile)
	if err != nil {
		return "", fault.Argument("%v", err)
	}
	return text, nil
}

// Parse reads the rules in what [Read] returned. [New] checks their algorithms.
func Parse(path, text string) (rules []coll.Rule, _ error) {
	begun := false
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		fields, origin := strings.Fields(strings.ToLower(line)), fmt.Sprint(path, ":", i+1)
		var err error
		switch {
		case len(fields) == 0:
		case !begun:
			begun, err = true, checkVersion(strings.Join(fields, " "))
		default:
			rules = append(rules, coll.Rule{Origin: origin})
			err = parseRule(&rules[len(rules)-1], fields)
		}
		if err != nil {
			return nil, fault.Argument("%s: %v", origin, err)
		}
	}
	if !begun {
		return nil, fault.Argument("%s is empty; a rules file starts with the line \"%s%d\"", path, firstLine, version)
	}
	return rules, nil
}

func checkVersion(line string) error {
	number, isOurs := strings.CutPrefix(line, firstLine)
	switch n, err := strconv.Atoi(number); {
	case !isOurs || err != nil || n < 1:
		return fmt.Errorf("a rules file starts with the line \"%s%d\"; if this one is Open MPI's, convert it with tutti rules import", firstLine, version)
	case n > version:
		return fmt.Errorf("these rules are of version %d, and this Tutti reads up to %d; upgrade it, or tune again", n, version)
	}
	return nil
}

func parseRule(r *coll.Rule, fields []string) (err error) {
	if r.Predicted = fields[len(fields)-1] == "predicted"; r.Predicted {
		fields = fields[:len(fields)-1]
	}
	if len(fields) != 4 {
		return fmt.Errorf("%q is not a collective, ranks, bytes and an algorithm, as in: allreduce 2-8 64K-1M ring:256K", strings.Join(fields, " "))
	}
	if r.Kind, err = ParseKind(fields[0]); err != nil {
		return err
	}
	if r.Ranks, err = parseRange("ranks", fields[1]); err != nil {
		return err
	}
	r.Algorithm = canonicalAlgorithm(fields[3])
	r.Bytes, err = parseRange("bytes", fields[2])
	return err
}

func parseRange(what, text string) (r coll.Range, err error) {
	if text == "*" {
		return plan.UpTo(plan.Unlimited), nil
	}
	from, to, isRange := strings.Cut(text, "-")
	r.From, err = config.ParseSize(from)
	if r.To = r.From; isRange && err == nil {
		if r.To = plan.Unlimited; to != "" {
			r.To, err = config.ParseSize(to)
		}
	}
	if err != nil || r.To < r.From {
		return r, fmt.Errorf("%q is no range of %s; write 8, 2-8, 16- or *, with K, M or G if need be", text, what)
	}
	return r, nil
}

// Format returns the text of a file. The notes become comments.
func Format(rules []coll.Rule, notes ...string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%s%d\n", firstLine, version)
	for _, note := range notes {
		fmt.Fprintln(&b, "#", strings.Join(strings.Fields(note), " "))
	}
	table := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\n# collective\tranks\tbytes\talgorithm")
	for _, r := range rules {
		fmt.Fprintf(table, "%v\t%s\t%s\t%s", r.Kind, FormatRange(r.Ranks, strconv.Itoa), FormatRange(r.Bytes, config.ExactSize), r.Algorithm)
		if r.Predicted {
			fmt.Fprint(table, "\tpredicted")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // into memory
	return b.String()
}

// FormatRange writes a range as a file has it, given how to write its ends.
func FormatRange(r coll.Range, end func(int) string) string {
	switch {
	case r == plan.UpTo(plan.Unlimited):
		return "*"
	case r.From == r.To:
		return end(r.From)
	case r.To == plan.Unlimited:
		return end(r.From) + "-"
	}
	return end(r.From) + "-" + end(r.To)
}
