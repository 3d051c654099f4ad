package testbed

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"
)

// Tool needs, and returns, a directory that .ci/install-tools makes.
func Tool(t testing.TB, name string) string {
	t.Helper()
	cache, _ := os.UserCacheDir() // without one, the directory is missing
	dir := filepath.Join(cmp.Or(os.Getenv("TOOLS"), filepath.Join(cache, "tutti/tools")), name)
	_, err := os.Stat(dir)
	Need(t, name+", which make tools installs", err)
	return dir
}
