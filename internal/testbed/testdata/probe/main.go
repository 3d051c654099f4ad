// Probe is a rank for tests of launchers. It checks an allreduce, rank 0 prints "N ranks agree", and then all go
// through the steps that the arguments name:
//
//	spin     print "spinning", and run allreduces until one fails
//	sleep    print "sleeping", and sleep outside any call
//	abort    the last rank aborts the job
//	child    start this program again, with no arguments
//	time     print the mean seconds of some allreduces of 16 MiB
//	again    close the world, and call Init a second time
//
// With "key" alone it prints a digest of the job's key instead.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"time"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher"
)

var ctx = context.Background()

func main() {
	log.SetFlags(0)
	if len(os.Args) == 2 && os.Args[1] == "key" {
		printKey()
		return
	}
	world := join()
	for _, step := range os.Args[1:] {
		switch step {
		case "spin":
			fmt.Println("spinning")
			for {
				must(allreduce(world, 1))
				time.Sleep(20 * time.Millisecond)
			}
		case "sleep":
			fmt.Println("sleeping")
			time.Sleep(time.Hour)
		case "abort":
			if world.Rank() == world.Size()-1 {
				world.Abort(errors.New("the probe gives up"))
			}
		case "child":
			child := exec.Command(os.Args[0])
			child.Stdout, child.Stderr = os.Stdout, os.Stderr
			must(child.Run())
		case "time":
			timeAllreduce(world)
		case "again":
			must(world.Close())
			world = join()
		default:
			log.Fatalf("unknown step %q", step)
		}
	}
	must(world.Close())
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func join() *tutti.Comm {
	world, err := tutti.Init(ctx)
	must(err)
	must(allreduce(world, 1))
	must(allreduce(world, 1<<17)) // 1 MiB, which an interface's counter shows
	if world.Rank() == 0 {
		fmt.Println(world.Size(), "ranks agree")
	}
	return world
}

func allreduce(world *tutti.Comm, count int) error {
	x, n := make([]int64, count), world.Size()
	for i := range x {
		x[i] = int64((world.Rank() + 1) * (i + 1))
	}
	if err := tutti.Allreduce(ctx, world, x, x, tutti.Sum); err != nil {
		return err
	}
	for i, got := range x {
		if want := int64(n * (n + 1) / 2 * (i + 1)); got != want {
			return fmt.Errorf("rank %d has %d at %d, and not %d", world.Rank(), got, i, want)
		}
	}
	return nil
}

// timeAllreduce does as test/hosts/testdata/allreduce.c does.
func timeAllreduce(world *tutti.Comm) {
	const count, calls = 4 << 20, 5
	dst, src := make([]float32, count), slices.Repeat([]float32{1}, count)
	must(tutti.Allreduce(ctx, world, dst, src, tutti.Sum))
	must(world.Barrier(ctx))
	start := time.Now()
	for range calls {
		must(tutti.Allreduce(ctx, world, dst, src, tutti.Sum))
	}
	must(world.Barrier(ctx))
	if world.Rank() == 0 {
		fmt.Println("seconds", time.Since(start).Seconds()/calls)
	}
	if want := float32(world.Size()); slices.Min(dst) != want || slices.Max(dst) != want {
		log.Fatal("the sum is wrong")
	}
}

// printKey prints a digest of the key or, where rank 0 makes that at the meeting, of a secret that derives from it.
func printKey() {
	settings, err := config.Load(os.Environ(), nil)
	must(err)
	id, err := launcher.Identify(ctx, &settings.Settings)
	must(err)
	secret := fmt.Append(nil, reflect.ValueOf(id.Key).Field(0)) // a key does not print itself
	job, err := bootstrap.Join(ctx, bootstrap.Config{Launcher: &launcher.Launched{Launcher: id.Launcher, ID: id, Settings: settings}})
	if must(err); id.Key == (launcher.Key{}) {
		secret = job.Secret
	}
	fmt.Printf("%x\n", sha256.Sum256(secret))
	if launcher, ok := id.Launcher.(launcher.Supervisor); ok {
		launcher.Leave()
	}
}
