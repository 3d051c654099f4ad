package doctor

import (
	"strings"
	"testing"
)

func TestTableRepeatsTheNotesBehindAProblemAndHasNoEmptyPart(t *testing.T) {
	findings := []Finding{{"mpi", Note, "harmless"}, {"transports", Note, "the cause"}, {"transports", Problem, "mend one above"}}
	var table strings.Builder
	err := (&Report{[]Node{{Host: "a", Findings: findings}, {Host: "b", Findings: findings}}}).WriteTable(&table)
	if got := table.String(); err != nil || strings.Count(got, "the cause") != 2 || strings.Count(got, "harmless") != 1 || strings.Contains(got, "FROM") {
		t.Errorf("got %v:\n%s", err, got)
	}
}
