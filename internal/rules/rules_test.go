package rules

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/plan"
	"github.com/tutti/tutti/internal/textfile"
)

func book(rules []coll.Rule, err error) (*Book, error) {
	if err != nil {
		return nil, err
	}
	return New(rules)
}

func TestForce(t *testing.T) {
	sum, ordered := plan.Query{Kind: coll.Allreduce, Bytes: 8}, plan.Query{Kind: coll.Allreduce, Ordered: true}
	for _, test := range []struct {
		list  string
		query plan.Query
		want  string
	}{
		{"", sum, "recursive_doubling"},
		{"ring", sum, "ring"},
		{"ring", plan.Query{Kind: coll.Allgatherv}, "ring"},
		{"ring", plan.Query{Kind: coll.Bcast}, "knomial"},
		{"ring", ordered, "recursive_doubling"},
		{"Double-Tree", ordered, "double_tree"},
		{" AllReduce = Ring : 64k , bcast=knomial:4,", sum, "ring:64K"},
		{"allgather=ring, shm_sliced, leaders:2", sum, "recursive_doubling"},
		{"ring, allreduce=circulant", sum, "circulant"},
		{"recursive doubling:3", sum, "recursive_doubling:3"},
		{"recursive_doubling:3", plan.Query{Kind: coll.Scan}, "recursive_doubling"},
	} {
		b, err := book(Force(test.list))
		if test.query.Ranks = 2; err != nil {
			t.Errorf("%q: %v", test.list, err)
		} else if got := b.Tables.Network.Find(test.query).Algorithm; got != test.want {
			t.Errorf("%q gives %v the algorithm %s, want %s", test.list, test.query.Kind, got, test.want)
		}
	}
}

func TestForceSaysWhatIsValid(t *testing.T) {
	for list, want := range map[string]string{
		"rnig":            "choose from binary_tree, bruck, chain,",
		"bcast=ring":      "choose from binary_tree, chain, host, knomial, leaders, scatter_allgather, shm_tree",
		"bcast=":          "names no algorithm",
		"broadcast=chain": "choose from barrier, bcast,",
		"knomial:17":      "a radix, from 2 to 16",
		"ring:big":        "a segment's bytes",
		"bruck:2":         "takes no parameter",
		"shm_sliced:5000": "a power of two",
		"leaders":         "from 1 to 256",
	} {
		if _, err := Force(list); !errors.Is(err, fault.ErrArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", list, err, want)
		}
	}
}

func TestDefaultsCoverEveryCall(t *testing.T) {
	b, err := New(nil)
	if err != nil {
		t.Fatal(err)
	}
	for kind := range plan.Kinds {
		for _, q := range []plan.Query{{Kind: kind, Ranks: 2}, {Kind: kind, Ranks: 1 << 20, Bytes: 1 << 40, Ordered: true}} {
			if kind == coll.Barrier {
				q.Bytes = 0
			}
			if b.Tables.Network.Find(q).Origin != "default" || b.Tables.Node.Find(q).Origin != "default" || bool(b.MPI.Find(q).Choice.(Server)) {
				t.Errorf("%+v is not left to the defaults", q)
			}
		}
	}
}

func sample(t testing.TB) string {
	text, err := os.ReadFile("testdata/version1.rules")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestVersion1ReadsTheSameHoweverItIsSaved(t *testing.T) {
	plain := sample(t)
	wide := []byte{0xff, 0xfe}
	for _, c := range []byte(plain) {
		wide = append(wide, c, 0)
	}
	for _, saved := range []string{plain, "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), strings.ToUpper(plain), string(wide)} {
		text, err := textfile.Decode("f", []byte(saved))
		if err != nil {
			t.Fatal(err)
		}
		b, err := book(Parse("f", text))
		if err != nil {
			t.Fatal(err)
		}
		if got := Format(b.Rules, "A sample of every kind of rule."); got != plain {
			t.Errorf("got:\n%s", got)
		}
		q := plan.Query{Kind: coll.Allreduce, Ranks: 8, Bytes: 1 << 20}
		if got := fmt.Sprint(b.Tables.Network.Find(q).Origin, " ", b.Tables.Node.Find(q).Algorithm, " ", b.Tables.Leaders.Find(q).Choice); got != "f:5 shm_sliced:16K 2" {
			t.Errorf("got %s", got)
		}
	}
}

func TestBadFileGetsItsLineAndCause(t *testing.T) {
	const head = "tutti rules 1\n"
	for text, want := range map[string]string{
		"\n# nothing":                    "f is empty",
		"# mine\n2 # collectives":        "f:2: a rules file starts with",
		"tutti rules 2":                  "f:1: these rules are of version 2",
		head + "allreduce * ring":        "f:2: \"allreduce * ring\" is not a collective, ranks, bytes",
		head + "\nallreduse * * ring":    "f:3: \"allreduse\" is not a collective",
		head + "bcast 8-2 * chain":       "f:2: \"8-2\" is no range of ranks",
		head + "bcast * 1.5M chain":      "f:2: \"1.5m\" is no range of bytes",
		head + "bcast * * ring":          "f:2: \"ring\" names no algorithm for bcast; choose from",
		head + "barrier * * shm_tree:4K": "f:2: \"shm_tree:4K\": shm_tree takes no parameter",
	} {
		if _, err := book(Parse("f", text)); !errors.Is(err, fault.ErrArgument) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample(f))
	f.Fuzz(func(t *testing.T, text string) {
		b, err := book(Parse("f", text))
		if err != nil {
			return
		}
		if again, err := Parse("f", Format(b.Rules)); err != nil || Format(again) != Format(b.Rules) {
			t.Errorf("%q does not survive being written: %v", text, err)
		}
	})
}
