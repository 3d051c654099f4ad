package startup

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"time"
	"unsafe"

	"github.com/tutti/tutti/internal/board"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/network/builtin"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/mpool"
)

// firstLocations are those of the communicators that come before any can be exchanged. They are the head of a pool,
// which the node's leader writes as it enters.
type firstLocations struct{ world, neighbours, profile engine.Location }

const firstPool = "world"

// Under a host a rank has so much for meetings, out of what the shares leave over.
const meetingBytes = 16 << 10

// shares divides a rank's shared memory among the pools. What is left over covers their heads and bitmaps.
func (s *starter) shares(ranks int) (control, messages int, collectives board.Config) {
	perRank := s.Settings.ShmPerRank
	overhead := 56<<10 + perRank/512 + 8*ranks
	staging, control := min(perRank/8*5, board.MostStaging), perRank/9
	if s.OverShm {
		staging, messages = min(perRank/2, board.MostStaging), perRank/7
	} else if s.Host != nil {
		control = perRank / 16 // a communicator without a board goes to the host, and needs none
	}
	return control, messages, board.Config{StagingBytes: staging, BoardBytes: perRank - staging - control - messages - overhead, Hosted: s.Host != nil}
}

func (s *starter) pools(ranks int) []mpool.PoolConfig {
	control, messages, collectives := s.shares(ranks)
	pools := append(collectives.Pools(ranks), mpool.PoolConfig{Name: firstPool, Head: int(unsafe.Sizeof(firstLocations{}))}, node.Pool(ranks, ranks*control))
	if s.Host != nil {
		pools = append(pools, node.MeetingPool(ranks*meetingBytes))
	}
	if s.OverShm {
		pools = append(pools, builtin.Shm.Pool(ranks, ranks*messages))
	}
	return pools
}

func (s *starter) enterNode(segment *mpool.Segment, neighbours []int, secret []byte) (err error) {
	ranks, id := len(neighbours), sha256.Sum256(append([]byte("job id "), secret...))
	s.Node, err = node.Enter(node.Config{
		Segment: segment, Ranks: neighbours, Rank: slices.Index(neighbours, s.Rank),
		Host: s.Identity.Host(s.Settings), Goroutines: s.Goroutines, JobSize: s.Size, JobID: binary.LittleEndian.Uint64(id[:]),
	})
	if s.Stalls.Node = s.Node; err != nil {
		return err
	}
	_, messages, collectives := s.shares(ranks)
	if s.Space, err = board.Open(s.Node, collectives); err != nil {
		return err
	}
	if s.OverShm {
		if s.shm, err = builtin.Shm.Open(s.Node, neighbours, messages); err != nil {
			return err
		}
		s.Transport = s.shm
	}
	pool, err := segment.Pool(firstPool)
	if err != nil {
		return err
	}
	if s.first = mpool.Head[firstLocations](pool).In(segment); s.Node.Rank == 0 {
		var world, neighbours error
		s.first.world, world = engine.Allocate(s.Process, ranks)
		s.first.neighbours, neighbours = engine.Allocate(s.Process, ranks)
		s.first.world.ID, s.first.neighbours.ID = worldID, neighboursID
		if err = cmp.Or(world, neighbours); err == nil && s.Settings.Profile != "" {
			s.first.profile, err = engine.Allocate(s.Process, ranks)
			s.first.profile.ID = profileID
		}
	}
	return err
}

// settle sets how the rank waits, once all have entered.
func (s *starter) settle() {
	s.Node.Settle()
	policy, host := &s.Node.Policy, s.Host
	policy.Attentive, policy.Guest, policy.Restless, policy.Progress = s.Network != nil, host != nil, false, nil
	if s.Transport != nil {
		policy.Progress = s.Transport.Drain
	}
	if policy.Sockets = nil; s.Network != nil && !s.Network.OnFabric() {
		policy.Sockets = s.sleepOnSockets
	}
	s.Background = *policy
	s.Background.Guest, s.Background.Attentive = false, policy.Attentive || s.OverHost
	if drain := policy.Progress; host != nil && host.Progress != nil {
		policy.Restless = true
		policy.Progress = func() bool {
			host.Progress()
			return drain != nil && drain()
		}
	}
}

// sleepOnSockets is for a [wait.Policy]. A wait for any rank sleeps on the bell if a neighbour might ring it.
func (s *starter) sleepOnSockets(peer int, most time.Duration) bool {
	if _, near := slices.BinarySearch(s.Node.Ranks, peer); near || peer < 0 && s.Node.Size > 1 {
		return false
	}
	s.Network.Sleep(most)
	return true
}

// agreeOnSingleCopy turns single copy on if it works for all ranks and, unless it is forced, pays on rank 0.
func (s *starter) agreeOnSingleCopy(ctx context.Context, neighbours *engine.Comm) error {
	n, mode := s.Node, s.Settings.SingleCopy
	if mode == "off" || n.Size == 1 {
		return nil
	}
	vote := n.SingleCopyAllowed()
	if vote && mode == "auto" && n.Rank == 0 && !n.Policy.Crowded { // if it is, no two copies run side by side
		vote, _ = node.SingleCopyPays()
	}
	votes, err := engine.Allgather(ctx, neighbours, vote)
	if err != nil {
		return err
	}
	n.SingleCopy = !slices.Contains(votes, false)
	return nil
}
