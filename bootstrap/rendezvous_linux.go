package bootstrap

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
	"github.com/tutti/tutti/internal/network/dial"
	"github.com/tutti/tutti/internal/ranks"
	"github.com/tutti/tutti/mpool"
)

// A rendezvous is where the ranks of a node find each other: an abstract Unix socket. The first to bind it is the creator,
// and the others are its clients. Each end checks the other's user id, and proves the secret.
type rendezvous struct {
	rank       int
	secret     []byte
	address    *net.UnixAddr
	goroutines bool

	creator *net.UnixConn // a client's connection
	refusal error         // why the creator has not let it in

	listener *net.UnixListener // the creator's
	mu       sync.Mutex
	clients  map[int]*net.UnixConn // by rank
	pids     map[int32]int         // their ranks, and the creator's
	failure  error
}

// creatorID is the creator's ID in proofs, which no rank has.
const creatorID = -2

// arrive returns when this rank is the creator, or the creator knows of it or has refused it.
func (r *rendezvous) arrive(ctx context.Context) (err error) {
	for ctx.Err() == nil {
		if r.listener, err = net.ListenUnix(r.address.Net, r.address); err == nil {
			r.clients, r.pids = map[int]*net.UnixConn{}, map[int32]int{int32(os.Getpid()): r.rank}
			go r.accept(ctx, r.listener)
			return nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("cannot open the node's socket: %w", err)
		}
		if r.creator, err = net.DialUnix(r.address.Net, nil, r.address); err == nil {
			return r.introduce(ctx)
		}
		// The creator has yet to listen, or its queue is full.
		if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.EAGAIN) {
			return fmt.Errorf("cannot reach the node's socket: %w", err)
		}
		time.Sleep(100 * time.Microsecond)
	}
	return launcher.GaveUp(ctx, "the node's socket")
}

func (r *rendezvous) introduce(ctx context.Context) error {
	if _, err := peerOfSameUser(r.creator); err != nil {
		return notLetIn(err)
	}
	err := dial.Identity{Secret: r.secret, ID: r.rank}.Prove(ctx, r.creator, creatorID)
	if err == nil {
		defer context.AfterFunc(ctx, func() { r.creator.Close() })()
		_, err = r.creator.Read(make([]byte, 1))
	}
	if err != nil {
		r.refusal = notLetIn(err) // kept until the creator has had its turn to say why
	}
	return nil
}

func notLetIn(cause error) error {
	return fault.New(fault.ErrLost, "was not let in at the node's socket: %v", cause)
}

func (r *rendezvous) accept(ctx context.Context, listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			if shortage := fault.Shortage(err); shortage != nil {
				r.fail(fmt.Errorf("cannot let the node's other ranks in, since it %w", shortage))
			} else if !errors.Is(err, net.ErrClosed) {
				r.fail(fmt.Errorf("cannot let the node's other ranks in: %w", err))
			}
			listener.Close() // so that clients hear of it
			return
		}
		go func() {
			if !r.admit(ctx, conn) {
				conn.Close()
			}
		}()
	}
}

func (r *rendezvous) admit(ctx context.Context, conn *net.UnixConn) bool {
	pid, err := peerOfSameUser(conn)
	if err != nil {
		return false
	}
	rank, err := dial.Identity{Secret: r.secret, ID: creatorID}.Admit(ctx, conn)
	if err != nil {
		return false
	}
	r.mu.Lock()
	other, shared := r.pids[pid]
	r.clients[rank], r.pids[pid] = conn, rank
	r.mu.Unlock()
	// A process in another namespace has the id 0.
	if shared && pid != 0 && !r.goroutines {
		r.fail(fault.Argument("ranks %d and %d are in one process; start one for each or, in a test, use package tuttitest", other, rank))
	}
	_, err = conn.Write([]byte{1})
	return err == nil
}

func (r *rendezvous) fail(err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failure = err
}

func peerOfSameUser(conn *net.UnixConn) (pid int32, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	if cerr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	}); cerr != nil || err != nil {
		return 0, errors.Join(cerr, err)
	}
	if int(peer.Uid) != os.Geteuid() {
		return 0, errors.New("another user holds it")
	}
	return peer.Pid, nil
}

// handOut makes the segment once all ranks have arrived, and sends it to the clients with the list of the node's ranks.
func (r *rendezvous) handOut(layout func(ranks int) mpool.Config) (Job, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return Job{}, r.failure
	}
	here := slices.AppendSeq([]int{r.rank}, maps.Keys(r.clients))
	slices.Sort(here)
	segment, err := mpool.Create(layout(len(here)))
	if err != nil {
		return Job{}, err
	}
	list := appendRanks(nil, ranks.Of(here...))
	list = append(binary.LittleEndian.AppendUint32(nil, uint32(len(list))), list...)
	for rank, conn := range r.clients {
		if n, _, err := conn.WriteMsgUnix(list, unix.UnixRights(segment.Descriptor()), nil); err != nil || n < len(list) {
			return Job{Segment: segment}, fault.New(fault.ErrLost, "cannot send rank %d the segment: %v", rank, err)
		}
	}
	return Job{Segment: segment, Neighbours: here}, nil
}

// receive takes what handOut has sent.
func (r *rendezvous) receive() (job Job, err error) {
	if r.refusal != nil {
		return job, r.refusal
	}
	length, rights := make([]byte, 4), make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := r.creator.ReadMsgUnix(length, rights)
	if errors.Is(err, io.EOF) {
		return job, fault.New(fault.ErrLost, "the rank that creates the node's segment has ended")
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(rights[:max(n, 0)]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if err != nil || len(fds) != 1 {
		return job, errors.Join(errors.New("cannot receive the segment's descriptor; raise ulimit -n"), err)
	}
	if job.Segment, err = mpool.Attach(fds[0]); err != nil {
		return job, err
	}
	list := make([]byte, binary.LittleEndian.Uint32(length))
	if _, err = io.ReadFull(r.creator, list); err == nil {
		var here ranks.List
		here, _, err = cutRanks(list)
		job.Neighbours = here.Ints()
	}
	return job, err
}

func (r *rendezvous) close() {
	if r.creator != nil {
		r.creator.Close()
	}
	if r.listener != nil {
		r.listener.Close()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.clients {
		conn.Close()
	}
}
