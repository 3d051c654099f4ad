package p2p

import (
	"cmp"
	"slices"

	"github.com/tutti/tutti/internal/network"
)

// awaitsItself reports whether a batch needs a message that only this rank could send, which it cannot while it waits.
func (e *Endpoint) awaitsItself(b *Batch) bool {
	for p := range b.unfinished {
		if p.role != Send && (p.Peer == e.Rank || e.Members.Len() == 1) {
			return !b.sending(e.Rank) && !e.Sending(e.Rank)
		}
	}
	return false
}

// checkPeers returns an error if other ranks can never finish a batch.
func (e *Endpoint) checkPeers(b *Batch) error {
	for p := range b.unfinished {
		if p.Peer == network.Any && e.Members.Len() > 1 && !b.sending(e.Rank) && !e.Sending(e.Rank) {
			if err := e.checkSenders(); err != nil {
				return err
			}
		}
	}
	return e.Process.CheckNeighbours(e.Group, func(rank int) bool {
		for p := range b.unfinished {
			if p.Peer != network.Any && e.Members.At(p.Peer) == rank {
				return true
			}
		}
		return false
	})
}

// checkSenders returns an error if a rank on another node has failed, or if no rank is left to send a message.
func (e *Endpoint) checkSenders() (gone error) {
	left, shm := false, e.Process.OverShm
	for member := range e.Group.Members {
		left = left || shm && member != e.Group.Self && !e.Group.Gone(member)
	}
	for member, rank := range e.Members.All() {
		if _, near := slices.BinarySearch(e.Group.Ranks, rank); near && shm || member == e.Rank {
			continue
		}
		e.Process.Network.Watch(e.Context, rank)
		failed, err := e.Process.Network.Gone(e.Context, rank)
		if failed {
			return err
		}
		left, gone = left || err == nil, cmp.Or(gone, err)
	}
	if left {
		return nil
	}
	return cmp.Or(e.Group.Check(func(int) bool { return true }), gone)
}
