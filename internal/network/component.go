package network

import (
	"context"
	"time"

	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/network/rdma"
	"github.com/tutti/tutti/internal/node"
	"github.com/tutti/tutti/mpool"
	"github.com/tutti/tutti/transport"
)

// The packages below transport export themselves as a transport.Component, which says little. These types are what
// each one really is. They stay here so that they are free to change.

// sealed lets a type that embeds it be a transport.Component.
type sealed struct{ transport.Component }

// Shm is transport/shm.
type Shm struct {
	sealed
	// Pool describes the pool that it uses, and that nothing else does, for a node of so many ranks.
	Pool func(ranks, size int) mpool.PoolConfig
	// Open returns a rank's transport, given the job's ranks that are on the node, in order, and this rank's share of the pool.
	Open func(n *node.Node, ranks []int, budget int) (Transport, error)
}

func (Shm) String() string { return "shm" }

// TCP is transport/tcp.
type TCP struct {
	sealed
	// Open starts to listen.
	Open func(TCPConfig) (Listening, error)
}

func (TCP) String() string { return "tcp" }

// A Listening is a Network that is reached at a TCP port.
type Listening interface {
	Network
	Port() int
	// Route says which interface and addresses carry the messages to a rank, or returns "" before the first.
	Route(rank int) string
	// Sleep returns when there is input from any rank, or after so long.
	Sleep(most time.Duration)
}

// A TCPConfig describes one rank.
type TCPConfig struct {
	Rank, Size int
	Secret     []byte
	Host       *dial.Host
	// Locate says where a rank listens. It is called when this rank first needs that one, never to accept,
	// and on a goroutine of its own, so it may wait while its context lasts.
	Locate func(ctx context.Context, rank int) (dial.Endpoint, error)
	// Wake, if set, is called when requests may have advanced outside any call, to cut a waiting rank's sleep short.
	Wake func()
	// Heard, if set, gets every notice, until Close returns. It must not call the transport.
	Heard func(Notice)
	// Warn, if set, gets what holds a peer up but is no request's error.
	Warn func(text string)
	// Silence is how long a peer's host may leave this one unanswered before the peer is lost. Zero means 30 s.
	Silence time.Duration
}

// A Fabric is a kind of Network that a library drives. docs/fabrics.md describes them.
type Fabric struct {
	sealed
	Name string // as in TUTTI_TRANSPORT
	// Present reports, without loading the library, whether a host has hardware on which the fabric beats TCP.
	Present func(*rdma.Site) bool
	// Open also says, for people, which device it chose.
	Open func(FabricConfig) (_ OpenFabric, device string, _ error)
	// Providers, if set, names what the library can drive on this host.
	Providers func() []string
}

func (f Fabric) String() string { return f.Name }

// An OpenFabric is a Network that may turn out to carry nothing.
type OpenFabric interface {
	Network
	// Abandon is Close without a goodbye, and waits for no peer.
	Abandon()
}

// A FabricConfig describes one rank.
type FabricConfig struct {
	Rank, Size int
	Secret     []byte
	Site       *rdma.Site
	Named      bool // the user asked for this fabric, so even what the library does in software will do
	// Connections is how many the node's ranks would have on this rank's port, if each talked to every rank that it can.
	Connections                int
	ServiceLevel, TrafficClass int

	// Control carries addresses and tells of deaths, in a Context that nothing else uses. It must advance without
	// being polled, and signal Stirred when it has.
	Control Network
	Context uint64
	Stirred <-chan struct{}

	// Wake, if set, is called when requests may have advanced outside any call.
	Wake func()
	// Heard, if set, gets every Notice, until Close returns. It must not call the transport.
	Heard func(Notice)
	// Silence is how long a peer's device may leave this one unanswered.
	Silence time.Duration
}
