package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var checkout = os.DirFS("../..")

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(checkout, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func docs() []string {
	pages, _ := fs.Glob(checkout, "docs/*.md") // fails only for a bad pattern
	return pages
}

var (
	fenced      = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^)#]*)#?([^)]*)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\d _-]`)
)

func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

func anchors(t *testing.T, page string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestLinksResolve(t *testing.T) {
	for _, page := range append(docs(), "README.md", "CONTRIBUTING.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file, anchor, target := match[1], match[2], page
			if strings.Contains(file, "://") {
				continue
			}
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, target)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to #%s, and %s has no such heading", page, anchor, target)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	_, table, _ := strings.Cut(read(t, "README.md"), "## Manual")
	for _, page := range docs() {
		if !strings.Contains(table, "]("+page+")") {
			t.Errorf("the README's table lacks %s", page)
		}
	}
}

func TestReadmeShowsItsExampleAsItIs(t *testing.T) {
	squeeze := func(code string) string { return strings.Join(strings.Fields(code), " ") }
	_, code, _ := strings.Cut(read(t, "README.md"), "```go")
	if code, _, _ = strings.Cut(code, "```"); code == "" || !strings.Contains(squeeze(read(t, "examples/hello/main.go")), squeeze(code)) {
		t.Errorf("examples/hello lacks:%s", code)
	}
}

// sources returns the product's code, with the strings that span lines joined.
func sources(t *testing.T) string {
	var all strings.Builder
	for _, dir := range []string{"bench", "bootstrap", "cmd", "coll", "internal", "mpi", "mpool", "transport"} {
		err := fs.WalkDir(checkout, dir, func(name string, _ fs.DirEntry, err error) error {
			if ext := path.Ext(name); (ext == ".go" || ext == ".c") && !strings.Contains(name, "test") {
				all.WriteString(read(t, name))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return regexp.MustCompile(`" ?\+?\n\s*"`).ReplaceAllString(all.String()+read(t, "arguments.go"), "")
}

func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	code := sources(t)
	_, tables, _ := strings.Cut(read(t, "docs/troubleshooting.md"), "\n## ")
	cells := regexp.MustCompile("(?m)^\\| `([^|]*)` \\|").FindAllStringSubmatch(tables, -1)
	if len(cells) == 0 {
		t.Fatal("the page has no messages")
	}
	for _, cell := range cells {
		for message := range strings.SplitSeq(cell[1], "`, `") {
			if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(message), "…", ".*")).MatchString(code) {
				t.Errorf("nothing says %q", message)
			}
		}
	}
}
