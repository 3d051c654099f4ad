package api

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

var (
	ignored       = regexp.MustCompile(`(?s)/\*.*?\*/|#ifdef __cplusplus.*?#endif`)
	macro         = regexp.MustCompile(`#define (\w+)(.*)`)
	directive     = regexp.MustCompile(`(?m)^#.*`)
	declaration   = regexp.MustCompile(`([^;{]*)(?:\{([^}]*)\}([^;]*))?;`)
	parameterList = regexp.MustCompile(`\([^*][^)]*\)`)
	parameterName = regexp.MustCompile(`(?: |(\*))\w+([,)])`)
)

// header describes C declarations that nest no braces, without the names of parameters.
func header(text string) (api []string) {
	add := func(parts ...string) {
		api = append(api, "c "+strings.Join(strings.Fields(strings.Join(parts, " ")), " "))
	}
	text = ignored.ReplaceAllString(text, "")
	for _, match := range macro.FindAllStringSubmatch(text, -1) {
		if match[1] == "TUTTI_API_VERSION" { // which rises
			match[2] = ""
		}
		add("#define", match[1], match[2])
	}
	text = parameterList.ReplaceAllStringFunc(directive.ReplaceAllString(text, ""), func(list string) string {
		return parameterName.ReplaceAllString(list, "$1$2")
	})
	for _, match := range declaration.FindAllStringSubmatch(text, -1) {
		switch head, body, tail := match[1], strings.TrimSpace(match[2]), match[3]; {
		case body == "":
			add(head)
		case strings.Contains(head, "enum"):
			for value := range strings.SplitSeq(strings.TrimSuffix(body, ","), ",") {
				add(head, "{", value, "}", tail)
			}
		case strings.HasPrefix(body, "size_t struct_size;"): // only such a struct may grow
			for i, field := range strings.Split(strings.TrimSuffix(body, ";"), ";") {
				add(head, fmt.Sprintf("{ %02d:", i), field, "}", tail)
			}
		default:
			add(head, "{", body, "}", tail)
		}
	}
	return api
}

// symbols builds the libraries apart from build/, which other tests are using.
func symbols(t *testing.T) (api []string) {
	testbed.Programs(t, "make", "cc")
	dir := t.TempDir()
	for _, name := range []string{"Makefile", "cmd", "mpi", "packaging"} {
		source, err := filepath.Abs("../../" + name)
		check(t, err)
		check(t, os.Symlink(source, filepath.Join(dir, name)))
	}
	for _, name := range []string{"libtutti.so.0", "libtutti-mpi.so"} {
		run(t, "make", "-C", dir, "CFLAGS=-O0", "build/lib/"+name)
		library, err := elf.Open(filepath.Join(dir, "build/lib", name))
		check(t, err)
		all, err := library.DynamicSymbols()
		check(t, err)
		check(t, library.Close())
		for _, symbol := range all {
			if symbol.Section != elf.SHN_UNDEF && elf.ST_BIND(symbol.Info) != elf.STB_LOCAL {
				api = append(api, "symbol "+name+" "+symbol.Name)
			}
		}
	}
	return api
}

func TestHeaderShowsBreaksAndNothingElse(t *testing.T) {
	const old = "enum { A = 1 }; int f(int n, char *p); struct s { int a; }; struct h { size_t struct_size; int a; };"
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"A = 1", "A = 2", true},
		{"A = 1", "A = 1, B = 2", false},
		{"int n", "long n", true},
		{"int n, char *p", "int count, /* why */\n char *q", false},
		{"{ int a;", "{ int a; int b;", true},
		{"struct_size; int a;", "struct_size; int a; int b;", false},
		{"struct_size; int a;", "struct_size; int b; int a;", true},
	} {
		if gone := without(header(old), header(strings.Replace(old, c.from, c.to, 1))); (gone != nil) != c.breaks {
			t.Errorf("from %q to %q, these are gone: %q", c.from, c.to, gone)
		}
	}
}
