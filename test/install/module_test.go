package install

import (
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

const module = "github.com/tutti/tutti"

// snapshot makes a repository of the working tree, and returns its commit.
func (s shell) snapshot(name string) string {
	s.t.Helper()
	return s.with("GIT_DIR="+s.path(name), "GIT_WORK_TREE="+checkout).script(`
		git init --quiet --initial-branch main
		git add --all
		git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit --quiet --message Snapshot
		git rev-parse HEAD`).text
}

// Git finds the module in a repository made of the working tree, and Go its dependencies in the machine's module cache.
func TestGoInstallAndGoGetWorkFromAGitURL(t *testing.T) {
	s := newShell(t)
	testbed.Programs(t, "git")
	commit := s.snapshot("origin")

	fetching := s.with(
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+s.path("origin")+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPROXY=file://"+s.run("go", "env", "GOMODCACHE").text+"/cache/download", "GONOPROXY="+module, "GOSUMDB=off",
		"GOMODCACHE="+s.path("modules"), "GOBIN="+s.path("bin"),
		"GOFLAGS=-modcacherw -trimpath") // without paths, the build cache serves from one run to the next
	fetching.run("go", "install", module+"/cmd/tutti@latest")
	fetching.script("cd program; go mod init program; go get " + module + "@latest; go build -o ../bin/")

	user := s.asUser(s.path("bin"))
	user.run("tutti", "version").has(commit[:12])
	user.benches()
	user.run("tutti", "run", "-n", "2", "program").has("sum 3")

	// The examples that build a runtime of their own need nothing that a module outside this one lacks.
	fetching.script("cd program; cp -r " + checkout + "/examples/mailbox " + checkout + "/examples/segment .; go mod tidy; go test ./mailbox; go build -o ../bin/ ./mailbox ./segment")
	user.run("mailbox").has("the sum of 5 ranks is 10")
	user.run("tutti", "run", "-n", "3", "segment").has("ranks [0 1 2] have the squares [0 1 4]")
}
