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

	"github.com/tutti/tutti/internal/dial"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/mpool"
	"github.com/tutti/tutti/internal/ranks"
)

// A room is where the ranks of a node find each other: an abstract Unix socket. The first to bind it is the creator,
// and the others are its guests. Each end checks the other's user id, and proves the secret.
type room struct {
	rank       int
	secret     []byte
	address    *net.UnixAddr
	goroutines bool

	creator *net.UnixConn // a guest's connection

	listener *net.UnixListener // the creator's
	mu       sync.Mutex
	guests   map[int]*net.UnixConn // by rank
	pids     map[int32]int         // their ranks, and the creator's
	failure  error
}

// creatorID is the creator's ID in proofs, which no rank has.
const creatorID = -2

// arrive returns when this rank is the creator, or the creator knows of it.
func (r *room) arrive(ctx context.Context) (err error) {
	for ctx.Err() == nil {
		if r.listener, err = net.ListenUnix(r.address.Net, r.address); err == nil {
			r.guests, r.pids = map[int]*net.UnixConn{}, map[int32]int{int32(os.Getpid()): r.rank}
			go r.accept(ctx, r.listener)
			return nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("cannot open the node's socket: %w", err)
		}
		if r.creator, err = net.DialUnix(r.address.Net, nil, r.address); err == nil {
			return r.knock(ctx)
		}
		// The creator has yet to listen, or its queue is full.
		if !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.EAGAIN) {
			return fmt.Errorf("cannot reach the node's socket: %w", err)
		}
		time.Sleep(100 * time.Microsecond)
	}
	return gaveUp(ctx, "the node's socket")
}

func (r *room) knock(ctx context.Context) error {
	_, err := peerOfSameUser(r.creator)
	if err == nil {
		err = dial.Identity{Secret: r.secret, ID: r.rank}.Prove(ctx, r.creator, creatorID)
	}
	if err == nil {
		defer context.AfterFunc(ctx, func() { r.creator.Close() })()
		_, err = r.creator.Read(make([]byte, 1))
	}
	if err != nil {
		return fault.New(fault.ErrLost, "was not let in at the node's socket: %v", err)
	}
	return nil
}

func (r *room) accept(ctx context.Context, listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			listener.Close() // so that guests hear of it
			if !errors.Is(err, net.ErrClosed) {
				r.fail(fmt.Errorf("cannot let the node's other ranks in (%w); raise ulimit -n", err))
			}
			return
		}
		go func() {
			if !r.admit(ctx, conn) {
				conn.Close()
			}
		}()
	}
}

func (r *room) admit(ctx context.Context, conn *net.UnixConn) bool {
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
	r.guests[rank], r.pids[pid] = conn, rank
	r.mu.Unlock()
	// A process in another namespace has the id 0.
	if shared && pid != 0 && !r.goroutines {
		r.fail(fault.Argument("ranks %d and %d are in one process; start one for each or, in a test, use package tuttitest", other, rank))
	}
	_, err = conn.Write([]byte{1})
	return err == nil
}

func (r *room) fail(err error) {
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

// handOut makes the segment once all ranks have arrived, and sends it to the guests with the list of the node's ranks.
func (r *room) handOut(layout func(ranks int) mpool.Config) (Place, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.failure != nil {
		return Place{}, r.failure
	}
	here := slices.AppendSeq([]int{r.rank}, maps.Keys(r.guests))
	slices.Sort(here)
	segment, err := mpool.Create(layout(len(here)))
	if err != nil {
		return Place{}, err
	}
	list := appendRanks(nil, ranks.Of(here...))
	list = append(binary.LittleEndian.AppendUint32(nil, uint32(len(list))), list...)
	for rank, conn := range r.guests {
		if n, _, err := conn.WriteMsgUnix(list, unix.UnixRights(segment.Descriptor()), nil); err != nil || n < len(list) {
			return Place{Segment: segment}, fault.New(fault.ErrLost, "cannot send rank %d the segment: %v", rank, err)
		}
	}
	return Place{Segment: segment, Ranks: here}, nil
}

// receive takes what handOut has sent.
func (r *room) receive() (place Place, err error) {
	length, rights := make([]byte, 4), make([]byte, unix.CmsgSpace(4))
	_, n, _, _, err := r.creator.ReadMsgUnix(length, rights)
	if errors.Is(err, io.EOF) {
		return place, fault.New(fault.ErrLost, "the rank that creates the node's segment has ended")
	}
	var fds []int
	if messages, _ := unix.ParseSocketControlMessage(rights[:max(n, 0)]); len(messages) == 1 {
		fds, _ = unix.ParseUnixRights(&messages[0])
	}
	if err != nil || len(fds) != 1 {
		return place, errors.Join(errors.New("cannot receive the segment's descriptor; raise ulimit -n"), err)
	}
	if place.Segment, err = mpool.Attach(fds[0]); err != nil {
		return place, err
	}
	list := make([]byte, binary.LittleEndian.Uint32(length))
	if _, err = io.ReadFull(r.creator, list); err == nil {
		var here ranks.List
		here, _, err = cutRanks(list)
		place.Ranks = here.Ints()
	}
	return place, err
}

func (r *room) close() {
	if r.creator != nil {
		r.creator.Close()
	}
	if r.listener != nil {
		r.listener.Close()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.guests {
		conn.Close()
	}
}
