package hosts

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/tutti/tutti/internal/testbed"
)

// BenchmarkAllreduceOnLimitedLinks reports how near a 16 MiB allreduce on 4 hosts of 2 ranks comes to the time that
// the links allow. In any algorithm some host must send 2(n-1)/n of the data, and TCP takes 66 bytes of each frame.
func BenchmarkAllreduceOnLimitedLinks(b *testing.B) {
	const (
		hosts, bytes = 4, 16 << 20
		rate         = 400_000_000 // low enough for two CPUs to keep up with all hosts
		leastSeconds = 2.0 * (hosts - 1) / hosts * bytes * 8 / rate * 1514 / (1514 - 66)
	)
	measure := func(b *testing.B, script string) {
		c := testbed.NewCluster(b, testbed.ClusterConfig{Hosts: hosts, Rate: rate})
		total := 0.0
		for b.Loop() {
			r, seconds := c.Head.Run(b, script).Expect(0), 0.0
			_, figure, _ := strings.Cut(r.Stdout, "seconds")
			if _, err := fmt.Sscan(figure, &seconds); err != nil {
				b.Fatal(r)
			}
			total += seconds
		}
		b.ReportMetric(total/float64(b.N)*1e9, "ns/op")
		b.ReportMetric(100*leastSeconds*float64(b.N)/total, "%-of-links")
	}

	const placement = "cn1:2,cn2:2,cn3:2,cn4:2"
	b.Run("tutti", func(b *testing.B) { measure(b, "tutti run --bind none --hosts "+placement+" probe time") })
	for _, library := range []testbed.MPI{testbed.OpenMPI4, testbed.OpenMPI5} {
		b.Run(library.Name, func(b *testing.B) {
			source, err := filepath.Abs("testdata/allreduce.c")
			if err != nil {
				b.Fatal(err)
			}
			measure(b, fmt.Sprintf("gcc -O2 -o allreduce %q %s && %s --host %s --mca pml ob1 --mca btl_tcp_if_include eth0 "+
				"--mca mpi_yield_when_idle 1 ./allreduce", source, strings.Join(library.CFlags(b), " "), library.Mpiexec(b), placement))
		})
	}
}

// BenchmarkUnderAnMPIOnFourHosts reports how much faster `tutti mpi`, under Open MPI 4, is than the faster Open MPI on
// 4 hosts of 4 ranks. It needs `make` first. MPICH is left out: it never yields a CPU, and on 2 cores takes
// 45 to 140 times as long.
func BenchmarkUnderAnMPIOnFourHosts(b *testing.B) {
	c := testbed.NewCluster(b, testbed.ClusterConfig{Hosts: 4})
	checkout, err := filepath.Abs("../..")
	if err != nil {
		b.Fatal(err)
	}
	measure := func(best map[string]float64, library testbed.MPI, prefix string) {
		r := c.Head.Run(b, fmt.Sprintf("gcc -O2 -o collectives %q %s && %s --host cn1:4,cn2:4,cn3:4,cn4:4 --mca pml ob1 "+
			"--mca btl_tcp_if_include eth0 --mca mpi_yield_when_idle 1 %s ./collectives",
			checkout+"/test/hosts/testdata/collectives.c", strings.Join(library.CFlags(b), " "), library.Mpiexec(b), prefix)).Expect(0)
		for line := range strings.Lines(r.Stdout) {
			var cell string
			var time float64
			if _, err := fmt.Sscan(line, &cell, &time); err == nil {
				best[cell] = min(time, cmp.Or(best[cell], time))
			}
		}
	}
	alone, with := map[string]float64{}, map[string]float64{}
	for b.Loop() {
		measure(alone, testbed.OpenMPI4, "")
		measure(alone, testbed.OpenMPI5, "")
		measure(with, testbed.OpenMPI4, strconv.Quote(checkout+"/build/bin/tutti")+" mpi")
	}
	mean := 1.0
	for cell, time := range with {
		b.ReportMetric(alone[cell]/time, "×-"+cell)
		mean *= math.Pow(alone[cell]/time, 1/float64(len(with)))
	}
	b.ReportMetric(mean, "×-mean")
}
