package native

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/tune/ompirules"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/plan"
)

// openMPI writes coll_tuned's dynamic rules: classic ones, or the JSON of version 6.
type openMPI struct{ ranks int }

// unordered are the reductions that take any operation to be commutative. The rules cannot ask whether it is, so with
// one of these a program's own operation could give a wrong result.
var unordered = map[coll.Kind][]string{
	coll.Allreduce: {"ring", "segmented_ring"},
	coll.Reduce:    {"chain", "pipeline", "binary", "binomial"},
}

func (o openMPI) Algorithms(kind coll.Kind) (names []string) {
	if kind == coll.Scan || kind == coll.Exscan { // their rules cannot tell sizes apart
		return nil
	}
	for _, a := range ompirules.For(kind).Algorithms {
		if slices.Contains(unordered[kind], a.Name) || a.Name == "two_proc" && o.ranks != 2 {
			continue
		}
		if names = append(names, a.Name); a.Segmented {
			names = append(names, a.Name+":64K")
		}
	}
	return names
}

// An ompiRule has the fields of the JSON.
type ompiRule struct {
	From      int `json:"msg_size_min"`
	To        any `json:"msg_size_max"`
	Algorithm int `json:"alg"`
	FanOut    int `json:"faninout,omitempty"`
	Segment   int `json:"seg_size,omitempty"`
}

func (o openMPI) rule(c Choice) ompiRule {
	if slices.Contains([]coll.Kind{coll.Allgather, coll.Alltoall, coll.ReduceScatter, coll.Gather, coll.Scatter}, c.Kind) {
		c.Sizes = scaled(c.Sizes, o.ranks)
	}
	name, size, _ := strings.Cut(c.Algorithm, ":")
	segment, _ := config.ParseSize(size) // 0 if there is none
	number := 1 + slices.IndexFunc(ompirules.For(c.Kind).Algorithms, func(a ompirules.Algorithm) bool { return a.Name == name })
	if c.Sizes.To == plan.Unlimited {
		return ompiRule{c.Sizes.From, "inf", number, ompirules.FanOut(name), segment}
	}
	return ompiRule{c.Sizes.From, c.Sizes.To, number, ompirules.FanOut(name), segment}
}

func (openMPI) LeavesGaps() bool { return true }

func (o openMPI) Tuning(path string, choices []Choice) Tuning {
	format := o.classic
	if strings.EqualFold(filepath.Ext(path), ".json") {
		format = o.json
	}
	env := []string{"OMPI_MCA_coll_tuned_use_dynamic_rules=1", "OMPI_MCA_coll_tuned_dynamic_rules_filename=" + path}
	return Tuning{map[string]string{path: format(byKind(choices))}, env, exporting(env)}
}

// classic hands other sizes of communicator back to Open MPI, since an entry would otherwise reach up and down.
func (o openMPI) classic(groups [][]Choice) string {
	const own = "  %d # ranks and up\n  1 # message sizes\n    0 0 0 0\n"
	var b strings.Builder
	fmt.Fprintf(&b, "# Rules for Open MPI's coll_tuned, from tutti tune --library\n%d # collectives\n", len(groups))
	for _, group := range groups {
		collective, all := ompirules.For(group[0].Kind), withGaps(group)
		fmt.Fprintf(&b, "\n%d # %s\n3 # communicator sizes\n"+own, collective.ID, collective.Name, 1)
		fmt.Fprintf(&b, "  %d # ranks\n  %d # message sizes\n", o.ranks, len(all))
		for _, c := range all {
			r := o.rule(c)
			fmt.Fprintf(&b, "    %d %d %d %d # %s\n", r.From, r.Algorithm, r.FanOut, r.Segment, cmp.Or(c.Algorithm, "Open MPI's own choice"))
		}
		fmt.Fprintf(&b, own, o.ranks+1)
	}
	return b.String()
}

func (o openMPI) json(groups [][]Choice) string {
	collectives := map[string]any{}
	for _, group := range groups {
		var list []ompiRule
		for _, c := range group {
			list = append(list, o.rule(c))
		}
		collectives[ompirules.For(group[0].Kind).Name] = []any{map[string]any{"comm_size_min": o.ranks, "comm_size_max": o.ranks, "rules": list}}
	}
	text, _ := json.MarshalIndent(map[string]any{"rule_file_version": 3, "module": "tuned", "collectives": collectives}, "", "  ") // of plain values
	return string(text) + "\n"
}
