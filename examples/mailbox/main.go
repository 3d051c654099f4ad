// Mailbox runs coll/tuned over a transport of its own, as a runtime of your own would. Its ranks are goroutines.
//
//	build/examples/mailbox
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"sync"

	"github.com/tutti/tutti/coll"
	"github.com/tutti/tutti/coll/tuned"
	"github.com/tutti/tutti/transport"
)

func main() {
	const size = 5
	var ranks sync.WaitGroup
	for rank, own := range connect(size) {
		ranks.Go(func() {
			if err := sumRanks(context.Background(), own, rank, size); err != nil {
				log.Fatal(err)
			}
		})
	}
	ranks.Wait()
}

func sumRanks(ctx context.Context, over transport.Transport, rank, size int) error {
	sum, err := coll.NewOp("sum", "uint64")
	if err != nil {
		return err
	}
	module, err := tuned.New(tuned.Config{
		Transport: over, Rank: rank, Size: size,
		Rules: []coll.Rule{{Kind: coll.Allreduce, Algorithm: "ring"}},
	})
	if err != nil {
		return err
	}
	value := coll.Buffer{Bytes: binary.NativeEndian.AppendUint64(nil, uint64(rank))}
	err = module.Run(ctx, &coll.Call{Kind: coll.Allreduce, Op: sum, Dst: value, Src: value, InPlace: true})
	if err == nil && rank == 0 {
		fmt.Println("the sum of", size, "ranks is", binary.NativeEndian.Uint64(value.Bytes))
	}
	return errors.Join(err, module.Close())
}
