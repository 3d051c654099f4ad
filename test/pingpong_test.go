package test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/testbed"
)

// A pingPonger is a fabric library's own program for timing tagged messages.
type pingPonger struct {
	program      string
	flags        string // with the bytes and the number of round trips
	port         int
	microseconds *regexp.Regexp // finds the mean time of one way
}

var pingPongers = map[string]pingPonger{
	"ofi": {"fi_pingpong", "-e rdm -m tagged -S %d -I %d", 47592, regexp.MustCompile(`Mxfers/sec\n(?:\S+ +){6}(\S+)`)},
	"ucx": {"ucx_perftest", "-t tag_lat -s %d -n %d -w 100", 13337, regexp.MustCompile(`Final: +(?:\S+ +){3}(\S+)`)},
}

var tuttiMicroseconds = regexp.MustCompile(`"microseconds": ([\d.]+)`)

// serverAndClient runs a command as a server and, once that listens on the port, as its client. Each gets a CPU.
const serverAndClient = `timeout 60 taskset -c %[3]d %[1]s >/dev/null &
while kill -0 $! && ! ss -Hltn 'sport = %[2]d' | grep -q .; do sleep 0.02; done
timeout 60 taskset -c %[4]d %[1]s 127.0.0.1 && wait $!`

// BenchmarkPingPongOnFabrics reports what Tutti adds to libfabric and UCX: its time for a message, as a ratio to that
// of the library's own program on the same path. The two take turns, and the least time of each counts.
func BenchmarkPingPongOnFabrics(b *testing.B) {
	testbed.Programs(b, "ss", "taskset", "timeout")
	tutti, cpus := buildWithFabrics(b), twoCPUs(b)
	for _, f := range testbed.Fabrics {
		own, has := pingPongers[f.Transport]
		if !has {
			continue
		}
		for _, size := range []struct{ bytes, trips int }{{8, 10000}, {64 << 10, 2000}, {1 << 20, 200}} {
			b.Run(f.Name+"/"+config.FormatSize(size.bytes), func(b *testing.B) {
				command := own.path(b, f) + " " + fmt.Sprintf(own.flags, size.bytes, size.trips)
				var ours, theirs []float64
				for b.Loop() {
					theirs = append(theirs, figureFrom(b, f, own.microseconds,
						"sh", "-c", fmt.Sprintf(serverAndClient, command, own.port, cpus[0], cpus[1])))
					ours = append(ours, figureFrom(b, f, tuttiMicroseconds, "TUTTI_TRANSPORT="+f.Transport, tutti, "bench", "-n", "2",
						"--nodes", "2", "--method", "osu", "--budget", "100ms", "--format", "json", "--sizes", strconv.Itoa(size.bytes), "pingpong"))
				}
				b.ReportMetric(slices.Min(ours)*1e3, "ns/op")
				b.ReportMetric(slices.Min(ours)/slices.Min(theirs), "x-"+own.program)
			})
		}
	}
}

// path finds a program that runs on the fabric's copy of the library. Debian's fi_pingpong loads any copy, but
// ucx_perftest is tied to its own release.
func (p pingPonger) path(b *testing.B, f testbed.Fabric) string {
	if f.Library != "" && f.Transport == "ucx" {
		return filepath.Join(testbed.Tool(b, f.Library), "bin", p.program)
	}
	testbed.Programs(b, p.program)
	return p.program
}

func figureFrom(b *testing.B, f testbed.Fabric, pattern *regexp.Regexp, command ...string) float64 {
	out, err := f.Run(b, command...)
	found := pattern.FindSubmatch(out)
	if err != nil || found == nil {
		b.Fatalf("%q: %v\n%s", command, err, bytes.TrimSpace(out))
	}
	figure, err := strconv.ParseFloat(string(found[1]), 64)
	if err != nil {
		b.Fatal(err)
	}
	return figure
}

// buildWithFabrics builds the command with the tags that this program has.
func buildWithFabrics(b *testing.B) string {
	build, _ := debug.ReadBuildInfo()
	for _, setting := range build.Settings {
		if setting.Key == "-tags" {
			b.Setenv("GOFLAGS", "-tags="+setting.Value)
		}
	}
	return testbed.Build(b, tuttiCommand)
}

func twoCPUs(b *testing.B) (cpus []int) {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil || allowed.Count() < 2 {
		b.Skipf("needs two CPUs, and has %d (%v)", allowed.Count(), err)
	}
	for cpu := 0; len(cpus) < 2; cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
