package testbed

import (
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"testing"
)

// ClusterMain is the TestMain of a package that uses clusters. It puts the commands tutti, ring and probe on PATH,
// and lets more tests run at once than there are CPUs, since they mostly wait.
func ClusterMain(m *testing.M) {
	const module = "github.com/tutti/tutti/"
	if flag.Parse(); testing.Short() {
		os.Exit(m.Run()) // the tests skip
	}
	dir, err := os.MkdirTemp("", "bin")
	if err != nil {
		log.Fatal(err)
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir,
		module+"cmd/tutti", module+"examples/ring", module+"internal/testbed/testdata/probe")
	build.Stderr = os.Stderr
	err = errors.Join(build.Run(), os.Chmod(dir, 0o755), os.Setenv("PATH", dir+":"+os.Getenv("PATH")), flag.Set("test.parallel", "16"))
	status := 1
	if err == nil {
		status = m.Run()
	} else {
		log.Print(err)
	}
	os.RemoveAll(dir)
	os.Exit(status)
}
