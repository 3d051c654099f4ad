package test

import (
	"cmp"
	"debug/buildinfo"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestProgramLinksNoneOfTheCommandsDependencies(t *testing.T) {
	t.Parallel()
	allowed := []string{"golang.org/x/sys", "github.com/klauspost/cpuid/v2"}
	info, err := buildinfo.ReadFile(testbed.Build(t, "../examples/ring"))
	check(t, err)
	if len(info.Deps) == 0 {
		t.Fatal("the program lists no modules at all")
	}
	for _, module := range info.Deps {
		if !slices.Contains(allowed, module.Path) {
			t.Errorf("a program that imports tutti links %s", module.Path)
		}
	}
}

// rowsOfPackages returns the row of each entry in the manual's table. An entry that ends in "/" is for all below it.
func rowsOfPackages(t *testing.T) map[string]int {
	page, err := os.ReadFile("../docs/architecture.md")
	check(t, err)
	_, table, _ := strings.Cut(string(page), "| Package | Job |")
	table, _, _ = strings.Cut(table, "\n\n")
	rows := map[string]int{}
	for row, line := range strings.Split(table, "\n")[2:] {
		for _, entry := range regexp.MustCompile("`([^`{…]*)(?:{(.*?)})?…?`").FindAllStringSubmatch(strings.Split(line, "|")[1], -1) {
			for name := range strings.SplitSeq(entry[2], ",") {
				rows[entry[1]+name] = row
			}
		}
	}
	return rows
}

func TestImportsPointDownTheManualsTable(t *testing.T) {
	t.Parallel()
	const module = "github.com/tutti/tutti"
	rows := rowsOfPackages(t)
	rowOf := func(pkg string) (row int, found bool) {
		name := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(pkg, module), "/"), "tutti")
		for row, found = rows[name]; !found && strings.Contains(name, "/"); {
			name = path.Dir(name)
			if row, found = rows[name+"/"]; !found && name != "internal" {
				row, found = rows[name]
			}
		}
		return row, found
	}
	list, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"/...").Output()
	check(t, err)
	outside := regexp.MustCompile(`^` + module + `/(test|examples|packaging|internal/testbed)(/|$)`)
	for line := range strings.Lines(string(list)) {
		packages := strings.Fields(line)
		own, listed := rowOf(packages[0])
		if !listed && !outside.MatchString(packages[0]) {
			t.Errorf("the table lacks %s", packages[0])
		}
		for _, imported := range packages[1:] {
			if row, found := rowOf(imported); listed && found && strings.HasPrefix(imported, module) && row < own {
				t.Errorf("%s imports %s, which is above it", packages[0], imported)
			}
		}
	}
}
