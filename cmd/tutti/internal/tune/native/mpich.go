package native

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tutti/tutti/cmd/tutti/internal/compare"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/plan"
)

// mpich writes its selection trees. A file replaces a whole tree, so the choices are grafted onto those that are built
// into the library. The device's tree comes first, and must send a call whole to the tree of the algorithms.
type mpich struct {
	ranks              int
	binary             []byte
	algorithms, device tree // there is none of the latter without ch4
}

// A tree has each collective's tests, whose order matters.
type tree map[string]json.RawMessage

// An mpichAlgorithm may run only where its guards hold, which MPICH leaves to the tree to see to.
type mpichAlgorithm struct {
	name   string // with its parameters after colons
	guards []guard
}

// A guard has the keys of a test's two outcomes. MPICH 4.0 knows "any" only for numbers.
type guard struct{ holds, fails string }

var (
	commutative  = guard{"is_commutative=yes", "is_commutative=no"}
	builtIn      = guard{"is_op_built_in=yes", "is_op_built_in=no"}
	apart        = guard{"is_sendbuf_inplace=no", "is_sendbuf_inplace=yes"}
	manyElements = guard{"count=any", "count<pow2"}
	powerOfTwo   = guard{"comm_size=pow2", "comm_size=any"}
)

func guarded(name string, guards ...guard) mpichAlgorithm { return mpichAlgorithm{name, guards} }

var mpichAlgorithms = map[coll.Kind][]mpichAlgorithm{
	coll.Allreduce: {
		guarded("recursive_doubling"), guarded("reduce_scatter_allgather", builtIn, manyElements), guarded("ring", commutative),
		guarded("recursive_multiplying:k=4", commutative), guarded("recexch:k=4:single_phase_recv=0", commutative),
	},
	coll.Bcast:     {guarded("binomial"), guarded("scatter_recursive_doubling_allgather"), guarded("scatter_ring_allgather")},
	coll.Barrier:   {guarded("dissemination"), guarded("k_dissemination:k=4"), guarded("recexch:k=4")},
	coll.Reduce:    {guarded("binomial"), guarded("reduce_scatter_gather", builtIn, manyElements)},
	coll.Allgather: {guarded("brucks"), guarded("k_brucks:k=4"), guarded("recursive_doubling", powerOfTwo), guarded("ring")},
	coll.Alltoall:  {guarded("brucks", apart), guarded("k_brucks:k=4", apart), guarded("pairwise", apart), guarded("scattered", apart)},
	coll.ReduceScatter: {
		guarded("noncommutative", powerOfTwo), guarded("recursive_doubling"), guarded("pairwise", commutative), guarded("recursive_halving", commutative),
	},
}

// flat names the device's compositions that do not split a call by nodes, where that is not its only one.
var flat = map[coll.Kind]string{coll.Allreduce: "beta", coll.Bcast: "gamma", coll.Reduce: "gamma", coll.Barrier: "beta"}

func newMPICH(ctx context.Context, setup compare.Setup, ranks int) (Dialect, error) {
	path, err := setup.SharedLibrary(ctx)
	if err != nil {
		return nil, err
	}
	m := &mpich{ranks: ranks}
	if m.binary, err = os.ReadFile(path); err != nil {
		return nil, err
	}
	for text := range bytes.SplitSeq(m.binary, []byte{0}) {
		switch {
		case !bytes.HasPrefix(text, []byte(`{"collective=`)):
		case bytes.Contains(text, []byte("algorithm=MPIR_Bcast_")):
			err = cmp.Or(err, json.Unmarshal(text, &m.algorithms))
		case bytes.Contains(text, []byte("composition=MPIDI_Bcast_")):
			err = cmp.Or(err, json.Unmarshal(text, &m.device))
		}
	}
	if err != nil || m.algorithms == nil {
		return nil, fmt.Errorf("%s has no selection tree of the kind that MPICH 4.0 to 5.0 have; tune one of those", path)
	}
	return m, nil
}

func function(prefix string, kind coll.Kind, name string) string {
	call := mpiName(kind)
	return prefix + strings.ToUpper(call[:1]) + call[1:] + "_intra_" + name
}

func (m *mpich) Algorithms(kind coll.Kind) (names []string) {
	for _, a := range mpichAlgorithms[kind] {
		name, _, _ := strings.Cut(a.name, ":")
		isThere := bytes.Contains(m.binary, []byte(function("algorithm=MPIR_", kind, name)+"\x00"))
		if isThere && (m.ranks&(m.ranks-1) == 0 || !slices.Contains(a.guards, powerOfTwo)) {
			names = append(names, a.name)
		}
	}
	return names
}

func (*mpich) LeavesGaps() bool { return true }

func (m *mpich) Tuning(path string, choices []Choice) Tuning {
	t := Tuning{Files: map[string]string{path: m.graft(m.algorithms, choices, algorithmLeaf)}}
	if t.Env = []string{"MPIR_CVAR_COLL_SELECTION_TUNING_JSON_FILE=" + path}; m.device != nil {
		beside := strings.TrimSuffix(path, filepath.Ext(path)) + ".ch4.json"
		t.Files[beside] = m.graft(m.device, choices, deviceLeaf)
		t.Env = append(t.Env, "MPIR_CVAR_CH4_COLL_SELECTION_TUNING_JSON_FILE="+beside)
	}
	t.Usage = exporting(t.Env)
	return t
}

// object takes keys, each followed by the JSON of its value.
func object(pairs ...string) string {
	var members []string
	for pair := range slices.Chunk(pairs, 2) {
		members = append(members, `"`+pair[0]+`":`+pair[1])
	}
	return "{" + strings.Join(members, ",") + "}"
}

func algorithmLeaf(c Choice, usual string) string {
	words, list := strings.Split(c.Algorithm, ":"), mpichAlgorithms[c.Kind]
	var parameters []string
	for _, parameter := range words[1:] {
		parameters = append(parameters, parameter, "{}")
	}
	leaf := object(function("algorithm=MPIR_", c.Kind, words[0]), object(parameters...))
	if i := slices.IndexFunc(list, func(a mpichAlgorithm) bool { return a.name == c.Algorithm }); i >= 0 {
		for _, guard := range list[i].guards {
			if guard == manyElements {
				leaf = object(guard.fails, usual, guard.holds, leaf) // "any" must come last
			} else {
				leaf = object(guard.holds, leaf, guard.fails, usual)
			}
		}
	}
	return leaf
}

func deviceLeaf(c Choice, usual string) string {
	if flat[c.Kind] == "" {
		return usual
	}
	return object(function("composition=MPIDI_", c.Kind, "composition_"+flat[c.Kind]), "{}")
}

// graft returns the text of a tree, in which the calls of the choices lead to new leaves and all others go their usual way.
func (m *mpich) graft(builtIn tree, choices []Choice, leaf func(c Choice, usual string) string) string {
	grafted := maps.Clone(builtIn)
	for _, group := range byKind(choices) {
		key := "collective=" + mpiName(group[0].Kind)
		usual, measure, blocks := string(builtIn[key]), "avg_msg_size", 1
		if group[0].Kind == coll.Allgather || group[0].Kind == coll.ReduceScatter {
			measure, blocks = "total_msg_size", m.ranks
		}
		var bySize []string
		for _, c := range withGaps(group) {
			test, next := fmt.Sprint(measure, "<=", min(scaled(c.Sizes, blocks).To, math.MaxInt32)), usual
			if c.Sizes.To == plan.Unlimited {
				test = measure + "=any"
			}
			if c.Algorithm != "" {
				next = leaf(c, usual)
			}
			bySize = append(bySize, test, next)
		}
		byRanks := object(fmt.Sprint("comm_size<", m.ranks), usual, fmt.Sprint("comm_size<=", m.ranks), object(bySize...), "comm_size=any", usual)
		grafted[key] = json.RawMessage(object("comm_type=intra", byRanks, "comm_type=inter", usual))
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	_ = encoder.Encode(grafted) // all its parts are sound
	return text.String()
}
