package flow

import (
	"testing"

	"pgregory.net/rapid"
)

func TestForgottenAgreesWithAMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var f forgotten
		want := map[uint64]string{}
		for _, context := range rapid.SliceOfDistinct(rapid.Uint64Max(40), rapid.ID).Draw(t, "contexts") {
			cause := rapid.SampledFrom([][]byte{nil, nil, nil, []byte("a"), []byte("b")}).Draw(t, "cause")
			f.add(context, cause)
			want[context] = string(cause)
		}
		for context := range uint64(42) {
			cause, found := f.find(context)
			if wantCause, wantFound := want[context]; found != wantFound || string(cause) != wantCause {
				t.Fatalf("context %d: got %q and %v", context, cause, found)
			}
		}
	})
}

func TestContextsInARowAreNeverLost(t *testing.T) {
	var f forgotten
	for context := range uint64(100_000) {
		f.add(context^1, nil) // not quite in order
	}
	if _, found := f.find(0); !found || len(f.newer) != 1 {
		t.Errorf("they take %d runs", len(f.newer))
	}
}
