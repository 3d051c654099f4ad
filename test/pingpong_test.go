package test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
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
	warmsUp      bool
}

var pingPongers = map[string]pingPonger{
	"ofi": {"fi_pingpong", "-e rdm -m tagged -S %d -I %d", 47592, regexp.MustCompile(`Mxfers/sec\n(?:\S+ +){6}(\S+)`), false},
	"ucx": {"ucx_perftest", "-t tag_lat -s %d -n %d -w 100", 13337, regexp.MustCompile(`Final: +(?:\S+ +){3}(\S+)`), true},
}

// Tutti times two types, of which the first only warms up.
var tuttiSamples = regexp.MustCompile(`(?s).*"samples": \[([^]]+)`)

// serverAndClient runs a command as a server and, once that listens on the port, as its client. Each gets a CPU.
const serverAndClient = `timeout 60 taskset -c %[3]d %[1]s >/dev/null &
while kill -0 $! && ! ss -Hltn 'sport = %[2]d' | grep -q .; do sleep 0.02; done
timeout 60 taskset -c %[4]d %[1]s 127.0.0.1 && wait $!`

// BenchmarkPingPongOnFabrics reports what Tutti adds to libfabric and UCX: its time for a message, as a ratio to that
// of the library's own program on the same path. In each round the two take turns, and give their mean times.
// The median of the rounds counts.
func BenchmarkPingPongOnFabrics(b *testing.B) {
	testbed.Programs(b, "ss", "taskset", "timeout")
	tutti, cpus := buildWithFabrics(b), twoCPUs(b)
	for _, f := range testbed.Fabrics {
		own, has := pingPongers[f.Transport]
		if !has {
			continue
		}
		for _, size := range []struct{ bytes, trips int }{{8, 10000}, {64 << 10, 2000}, {1 << 20, 300}} {
			b.Run(f.Name+"/"+config.FormatSize(size.bytes), func(b *testing.B) {
				var ours, theirs, ratios []float64
				for b.Loop() {
					their := own.time(b, f, cpus, size.bytes, size.trips)
					our := meanFrom(b, f, tuttiSamples, "TUTTI_TRANSPORT=shm,"+f.Transport, tutti, "bench", "-n", "2", "--nodes", "2",
						"--method", "osu", "--budget", "100ms", "--format", "json", "--types", "int32,float32", "--sizes", strconv.Itoa(size.bytes), "pingpong")
					ours, theirs, ratios = append(ours, our), append(theirs, their), append(ratios, our/their)
				}
				b.ReportMetric(median(ours)*1e3, "ns/op")
				b.ReportMetric(median(theirs)*1e3, "ns/"+own.program)
				b.ReportMetric(median(ratios), "x-"+own.program)
			})
		}
	}
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return (figures[len(figures)/2] + figures[(len(figures)-1)/2]) / 2
}

// time returns the program's microseconds for one way. Like Tutti's, they leave out the first trips, which connect.
func (p pingPonger) time(b *testing.B, f testbed.Fabric, cpus []int, bytes, trips int) float64 {
	total := func(trips int) float64 {
		command := p.path(b, f) + " " + fmt.Sprintf(p.flags, bytes, trips)
		return float64(trips) * meanFrom(b, f, p.microseconds, "sh", "-c", fmt.Sprintf(serverAndClient, command, p.port, cpus[0], cpus[1]))
	}
	if p.warmsUp {
		return total(trips) / float64(trips)
	}
	const first = 10
	return (total(first+trips) - total(first)) / float64(trips)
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

// meanFrom runs a command, and returns the mean of the list of figures that the pattern finds.
func meanFrom(b *testing.B, f testbed.Fabric, pattern *regexp.Regexp, command ...string) (mean float64) {
	out, err := f.Run(b, command...)
	found := pattern.FindSubmatch(out)
	if err != nil || found == nil {
		b.Fatalf("%q: %v\n%s", command, err, bytes.TrimSpace(out))
	}
	figures := strings.Split(string(found[1]), ",")
	for _, text := range figures {
		figure, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
		if err != nil {
			b.Fatal(err)
		}
		mean += figure / float64(len(figures))
	}
	return mean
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
