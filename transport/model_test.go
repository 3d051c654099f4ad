package transport_test

import (
	"reflect"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/network"
	"github.com/tutti/tutti/internal/network/scratch"
	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/internal/fabric"
)

// The costs of the model's adapter. Those of a registration are UCX's own estimates for InfiniBand, the defaults of
// UCX_IB_MEM_REG_OVERHEAD and UCX_IB_MEM_REG_GROWTH. The latency is an assumption, and deregistering is free.
const (
	linkBytesPerSecond = 200e9 / 8
	latency            = time.Microsecond
	registration       = 16 * time.Microsecond
	registrationByte   = 0.06 // ns
)

// BenchmarkOnAModelOfAnAdapter reports what part of a link one pair fills. The transport is the real one, and runs in real
// time. The device only takes the time that an adapter would, and moves no bulk.
func BenchmarkOnAModelOfAnAdapter(b *testing.B) {
	for _, memory := range []string{"own", "heap"} {
		for _, size := range []int{1 << 20, 4 << 20, 64 << 20} {
			b.Run(memory+"/"+config.FormatSize(size), func(b *testing.B) {
				pair := newModels(2)
				ranks := openFabric(b, fabricOn(pair...), 2)
				var buffers [2][]byte
				for rank := range buffers {
					if buffers[rank] = make([]byte, size); memory == "own" {
						scratch.Enter(buffers[rank])
						defer scratch.Leave(buffers[rank])
					}
				}
				stream(ranks, buffers, 2)
				b.ResetTimer()
				stream(ranks, buffers, b.N)
				b.ReportMetric(100*float64(b.N*size)/b.Elapsed().Seconds()/linkBytesPerSecond, "%-of-link")
			})
		}
	}
}

// stream sends messages from rank 0 to rank 1, one at a time.
func stream(ranks []network.Transport, buffers [2][]byte, messages int) {
	var both sync.WaitGroup
	for rank, t := range ranks {
		both.Go(func() {
			for range messages {
				r := &transport.Request{Context: 1, Peer: 1 - rank, Data: buffers[rank]}
				if rank == 1 {
					t.Receive(r)
				} else if err := t.Send(r); err != nil {
					panic(err)
				}
				for !r.Done.Load() {
					t.Poll()
				}
				if r.Err != nil {
					panic(r.Err)
				}
			}
		})
	}
	both.Wait()
}

func newModels(ranks int) (devices []fabric.Device) {
	wires := make([]chan packet, ranks)
	for rank := range wires {
		wires[rank] = make(chan packet, 1024)
		devices = append(devices, &model{wires: wires, wire: wires[rank]})
	}
	return devices
}

// fabricOn takes a device for each rank.
func fabricOn(devices ...fabric.Device) network.Fabric {
	return network.Fabric{Open: func(cfg network.FabricConfig) (network.OpenFabric, string, error) {
		opened, err := fabric.Open(cfg, devices[cfg.Rank], fabric.Traits{Name: "model", Packet: 8 << 10, BulkFrom: 64 << 10, Pulls: true})
		return opened, "model", err
	}}
}

// A model is a [fabric.Device] that pulls, as verbs does.
type model struct {
	wires    []chan packet // by rank
	wire     chan packet   // on their way here
	arriving []packet
	slab     []byte
	receives []fabric.Op
	ending   []ending
	free     time.Time // when the link will have carried all reads so far
	done     []fabric.Completion
}

type packet struct {
	due  time.Time
	data []byte
}

type ending struct {
	due time.Time
	id  uint64
}

func (*model) Address(int) ([]byte, error) { return nil, nil }
func (*model) Connect(int, []byte) error   { return nil }
func (*model) Disconnect(int)              {}
func (*model) Deregister(fabric.Region)    {}
func (*model) Close()                      {}

func (m *model) Register(mem []byte, _ bool) (fabric.Region, error) {
	if m.slab == nil {
		m.slab = mem
	}
	for end := time.Now().Add(registration + time.Duration(registrationByte*float64(len(mem)))); time.Now().Before(end); {
		continue
	}
	return fabric.Region{}, nil
}

func (m *model) slot(op fabric.Op) []byte {
	return m.slab[op.Address-uint64(reflect.ValueOf(m.slab).Pointer()):][:op.Length]
}

func onTheLink(bytes uint64) time.Duration {
	return time.Duration(float64(bytes) / linkBytesPerSecond * 1e9)
}

func (m *model) Start(op fabric.Op) (done bool, err error) {
	switch op.Kind {
	case fabric.ReceivePacket:
		m.receives = append(m.receives, op)
	case fabric.SendPacket:
		due := time.Now().Add(latency + onTheLink(op.Length))
		m.wires[op.Rank] <- packet{due, slices.Clone(m.slot(op))}
		m.ending = append(m.ending, ending{due.Add(latency), op.ID})
	default: // the request goes there, and the data comes back
		if asked := time.Now().Add(latency); asked.After(m.free) {
			m.free = asked
		}
		m.free = m.free.Add(onTheLink(op.Length))
		m.ending = append(m.ending, ending{m.free.Add(latency), op.ID})
	}
	return false, nil
}

func (m *model) Poll() []fabric.Completion {
	now := time.Now()
	m.done = m.done[:0]
	for len(m.wire) > 0 {
		m.arriving = append(m.arriving, <-m.wire)
	}
	for len(m.arriving) > 0 && len(m.receives) > 0 && !m.arriving[0].due.After(now) {
		op := m.receives[0]
		m.done = append(m.done, fabric.Completion{ID: op.ID, Length: copy(m.slot(op), m.arriving[0].data)})
		m.arriving, m.receives = m.arriving[1:], m.receives[1:]
	}
	m.ending = slices.DeleteFunc(m.ending, func(e ending) bool {
		if e.due.After(now) {
			return false
		}
		m.done = append(m.done, fabric.Completion{ID: e.id})
		return true
	})
	return m.done
}
