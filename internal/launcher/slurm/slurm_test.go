package slurm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestHosts(t *testing.T) {
	for list, want := range map[string]string{
		"cn1":                   "cn1",
		"cn[001-004,7]":         "cn001 cn002 cn003 cn004 cn7",
		"a,b[9-11].ib,c[08-10]": "a b9.ib b10.ib b11.ib c08 c09 c10",
		"r[1-2]n[0,5]":          "r1n0 r1n5 r2n0 r2n5",
	} {
		if got, err := Hosts(list); err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, %v", list, got, err)
		}
	}
	for _, list := range []string{"", "a,,b", "cn[1-2", "cn1]", "cn[]", "cn[2-1]", "cn[a]", "cn[0-999999999]", "a[0-9999]b[0-9999]"} {
		if got, err := Hosts(list); err == nil {
			t.Errorf("%s: got %d hosts and no error", list, len(got))
		}
	}
}

func TestCounts(t *testing.T) {
	if got, err := Counts("2(x3),1"); err != nil || !slices.Equal(got, []int{2, 2, 2, 1}) {
		t.Errorf("got %v, %v", got, err)
	}
	for _, list := range []string{"", "2(x", "2x3", "-1", "1(x999999999)"} {
		if got, err := Counts(list); err == nil {
			t.Errorf("%s: got %d counts and no error", list, len(got))
		}
	}
}

func FuzzLists(f *testing.F) {
	f.Add("cn[001-004,7],x")
	f.Add("2(x3),1")
	f.Fuzz(func(t *testing.T, list string) {
		if hosts, err := Hosts(list); err == nil {
			if again, err := Hosts(strings.Join(hosts, ",")); err != nil || !slices.Equal(again, hosts) {
				t.Errorf("%v expands further, to %v, %v", hosts, again, err)
			}
		}
		if counts, err := Counts(list); err == nil && len(counts) > 0 {
			if again, err := Counts(strings.ReplaceAll(strings.Trim(fmt.Sprint(counts), "[]"), " ", ",")); err != nil || !slices.Equal(again, counts) {
				t.Errorf("%v expands further, to %v, %v", counts, again, err)
			}
		}
	})
}
