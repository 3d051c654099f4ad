// Segment runs coll/sm without package tutti, as a runtime of your own would. Package bootstrap gives the ranks of a
// node one segment, which holds the module's pools and one of the program's own.
//
//	tutti run -n 4 build/examples/segment
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"

	"github.com/tutti/tutti/bootstrap"
	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/sm"
	"github.com/tutti/tutti/mpool"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	job, err := bootstrap.Join(ctx, bootstrap.Config{Pools: func(ranks int) []mpool.PoolConfig {
		return append(sm.Pools(ranks), mpool.PoolConfig{Name: "squares", Size: 1 << 20})
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, job.Close()) }()

	size := len(job.Neighbours)
	module, err := sm.New(ctx, sm.Config{Segment: job.Segment, Rank: job.NodeRank, Size: size})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, module.Close()) }()

	// The leader allocates a table. An offset means the same in every process, so it can be sent.
	var table mpool.Offset[int]
	if job.NodeRank == 0 {
		pool, err := job.Segment.Pool("squares")
		if err != nil {
			return err
		}
		if table, err = mpool.Alloc[int](pool, size); err != nil {
			return err
		}
	}
	offset := binary.NativeEndian.AppendUint64(nil, uint64(table))
	if err := module.Run(ctx, &coll.Call{Kind: coll.Bcast, Dst: coll.Buffer{Bytes: offset}}); err != nil {
		return err
	}

	squares := mpool.Offset[int](binary.NativeEndian.Uint64(offset)).Slice(job.Segment, size)
	squares[job.NodeRank] = job.Rank * job.Rank
	if err := module.Run(ctx, &coll.Call{Kind: coll.Barrier}); err != nil {
		return err
	}
	if job.NodeRank == 0 {
		fmt.Println("ranks", job.Neighbours, "have the squares", squares)
	}
	return nil
}
