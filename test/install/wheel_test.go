package install

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

func TestTheReadmesPythonRunsFromTheWheelAndFromAGitURL(t *testing.T) {
	s := newShell(t)
	testbed.Programs(t, "make", "cc", "git", "python3")
	python := filepath.Join(testbed.Tool(t, "torch"), "bin/python")
	readme, err := os.ReadFile(filepath.Join(checkout, "README.md"))
	check(t, err)
	check(t, os.WriteFile(s.path("readme.py"), regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(readme)[1], 0o600))
	s.run("make", "-C", checkout)
	s.script("cp " + checkout + "/build/dist/*.whl .")
	s.snapshot("origin")

	for environment, source := range map[string]string{"wheel": "tutti-*.whl", "git": "git+file://" + s.path("origin")} {
		s.run(python, "-m", "venv", "--system-site-packages", "--without-pip", environment)
		s.script(environment + "/bin/python -m pip install --no-index --no-cache-dir " + source)
	}
	s.script("rm -r origin tutti-*.whl")
	for _, environment := range []string{"wheel", "git"} {
		s.run(environment+"/bin/python", "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", "readme.py").
			has("tensor([2., 2.])")
	}
	// Whichever is imported first, the other is imported in its course.
	s.run("wheel/bin/python", "-c", "import tutti.torch; print(tutti.torch.__file__)").has(s.path("wheel"))
}
