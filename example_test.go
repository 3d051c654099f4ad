package tutti_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"

	"github.com/tutti/tutti"
)

// Under `tutti run -n 4`, each rank would print [10].
func Example() {
	ctx := context.Background()
	world, err := tutti.Init(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer world.Close()

	x := []float64{float64(world.Rank() + 1)}
	if err := tutti.Allreduce(ctx, world, x, x, tutti.Sum); err != nil {
		world.Abort(err)
	}
	fmt.Println(x)
	// Output: [1]
}

// join and must keep the examples short. Each runs here as a job of one, and is right for any number of ranks.
func join(options ...tutti.Option) (context.Context, *tutti.Comm) {
	ctx := context.Background()
	world, err := tutti.Init(ctx, options...)
	must(err)
	return ctx, world
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleBcast() {
	ctx, world := join()
	defer world.Close()

	weights := make([]float32, 3)
	if world.Rank() == 0 {
		copy(weights, []float32{0.5, 1, 2})
	}
	must(tutti.Bcast(ctx, world, weights, 0))
	fmt.Println(weights)
	// Output: [0.5 1 2]
}

func ExampleAllgather() {
	ctx, world := join()
	defer world.Close()

	own := []int{world.Rank(), 10}
	all := make([]int, world.Size()*len(own))
	must(tutti.Allgather(ctx, world, all, own))
	fmt.Println(all)
	// Output: [0 10]
}

// Each rank finds where its records start in a shared file.
func ExampleExscan() {
	ctx, world := join()
	defer world.Close()

	length, offset := []int{120}, []int{0}
	must(tutti.Exscan(ctx, world, offset, length, tutti.Sum))
	fmt.Println("from", offset[0], "to", offset[0]+length[0])
	// Output: from 0 to 120
}

// Each rank passes a number to the next, around a ring.
func ExampleSendRecv() {
	ctx, world := join()
	defer world.Close()

	next, previous := (world.Rank()+1)%world.Size(), (world.Rank()+world.Size()-1)%world.Size()
	got := make([]int, 1)
	status, err := tutti.SendRecv(ctx, world, got, []int{42}, previous, next, 0)
	must(err)
	fmt.Println(got, "from rank", status.Source)
	// Output: [42] from rank 0
}

// A rank that does not know a message's length asks for it first.
func ExampleProbe() {
	ctx, world := join()
	defer world.Close()

	next := (world.Rank() + 1) % world.Size()
	send := tutti.Isend(world, []float64{1, 2, 3}, next, 0)
	status, err := tutti.Probe[float64](ctx, world, tutti.AnySource, tutti.AnyTag)
	must(err)
	got := make([]float64, status.Count)
	must(tutti.WaitAll(ctx, tutti.Irecv(world, got, status.Source, status.Tag), send))
	fmt.Println(got)
	// Output: [1 2 3]
}

// Each rank of a ring has a row between two ghost cells, which it fills from its neighbours' rows.
func ExampleNeighborAlltoall() {
	ctx, world := join()
	defer world.Close()

	ring, err := tutti.NewGrid(world, []int{0}, []bool{true})
	must(err)
	row := []int{0, 1, 2, 3, 0}
	ghosts, ends := [][]int{row[:1], row[4:]}, [][]int{row[1:2], row[3:4]}
	must(tutti.NeighborAlltoall(ctx, world, ghosts, ends, ring.Neighbors()))
	fmt.Println(row)
	// Output: [3 1 2 3 1]
}

func ExampleAllreduceValue() {
	ctx, world := join()
	defer world.Close()

	residual := 0.25
	worst, err := tutti.AllreduceValue(ctx, world, tutti.Loc[float64]{Value: residual, Index: world.Rank()}, tutti.MaxLoc)
	must(err)
	fmt.Println(worst.Value, "on rank", worst.Index)
	// Output: 0.25 on rank 0
}

// Only rank 0 knows the plan, or how long it is.
func ExampleBcastValue() {
	ctx, world := join()
	defer world.Close()

	type Plan struct {
		Inputs []string
		Steps  int
	}
	var plan Plan
	if world.Rank() == 0 {
		plan = Plan{[]string{"a.csv", "b.csv"}, 100}
	}
	plan, err := tutti.BcastValue(ctx, world, plan, 0)
	must(err)
	fmt.Println(plan)
	// Output: {[a.csv b.csv] 100}
}

func ExampleGatherValues() {
	ctx, world := join()
	defer world.Close()

	reports, err := tutti.GatherValues(ctx, world, fmt.Sprint("rank ", world.Rank(), " is done"), 0)
	must(err)
	for _, report := range reports { // none but on rank 0
		fmt.Println(report)
	}
	// Output: rank 0 is done
}

func ExampleOpFunc() {
	ctx, world := join()
	defer world.Close()

	type span struct{ low, high float64 }
	hull := tutti.OpFunc(func(a, b span) span { return span{min(a.low, b.low), max(a.high, b.high)} })

	own := span{float64(world.Rank()), float64(world.Rank() + 1)}
	all, err := tutti.AllreduceValue(ctx, world, own, hull)
	must(err)
	fmt.Println(all)
	// Output: {0 1}
}

func ExampleAlloc() {
	ctx, world := join()
	defer world.Close()

	gradient, err := tutti.Alloc[float32](world, 1<<20)
	must(err)
	gradient[0] = 1
	must(tutti.Allreduce(ctx, world, gradient, gradient, tutti.Sum))
	fmt.Println(gradient[:2])
	must(tutti.Free(world, gradient))
	// Output: [1 0]
}

// The ranks form a grid that is four wide, and each row gets a communicator.
func ExampleComm_Split() {
	ctx, world := join()
	defer world.Close()

	row, err := world.Split(ctx, world.Rank()/4, world.Rank()%4)
	must(err)
	defer row.Close()
	fmt.Println("column", row.Rank(), "of", row.Size())
	// Output: column 0 of 1
}

// One rank on each node does what the node needs once.
func ExampleComm_SplitNode() {
	ctx, world := join()
	defer world.Close()

	node, err := world.SplitNode(ctx)
	must(err)
	defer node.Close()
	if node.Rank() == 0 {
		fmt.Println("filling the cache for", node.Size(), "rank(s)")
	}
	must(node.Barrier(ctx))
	// Output: filling the cache for 1 rank(s)
}

func ExampleComm_Go() {
	ctx, world := join()
	defer world.Close()

	x := []int{7}
	sum := world.Go(func(ctx context.Context, c *tutti.Comm) error { return tutti.Allreduce(ctx, c, x, x, tutti.Sum) })
	// Work that leaves x alone goes here.
	must(sum.Wait(ctx))
	fmt.Println(x)
	// Output: [7]
}

func ExampleComm_Prepare() {
	ctx, world := join()
	defer world.Close()

	x := []int{0}
	sum := world.Prepare(func(ctx context.Context, c *tutti.Comm) error { return tutti.Allreduce(ctx, c, x, x, tutti.Sum) })
	for range 3 {
		x[0]++
		must(sum.Start())
		must(sum.Wait(ctx))
	}
	fmt.Println(x)
	// Output: [3]
}

// Under `tutti run --keep-going`, the survivors of a death count themselves again.
func ExampleComm_Shrink() {
	ctx, team := join()
	defer func() { team.Close() }()

	alive, err := tutti.AllreduceValue(ctx, team, 1, tutti.Sum)
	for errors.Is(err, tutti.ErrLost) || errors.Is(err, tutti.ErrBroken) {
		team, err = team.Shrink(ctx)
		must(err)
		alive, err = tutti.AllreduceValue(ctx, team, 1, tutti.Sum)
	}
	must(err)
	fmt.Println(alive)
	// Output: 1
}

func ExampleComm_Stats() {
	ctx, world := join(tutti.WithStats())
	defer world.Close()

	x := make([]float64, 100)
	for range 3 {
		must(tutti.Allreduce(ctx, world, x, x, tutti.Sum))
	}
	stats := world.Stats()["allreduce"]
	fmt.Println(stats.Calls, "calls,", stats.Bytes, "bytes")
	// Output: 3 calls, 2400 bytes
}

func ExampleWithLogger() {
	timeless := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{ReplaceAttr: timeless}))
	ctx, world := join(tutti.WithLogger(logger), tutti.WithSetting("TUTTI_STATS", "1"))
	defer world.Close()

	must(tutti.Bcast(ctx, world, make([]byte, 8), 0))
	// Output: level=INFO msg="tutti: bcast served=1 passed=0 bytes=8 sizes=8:1" rank=0
}
