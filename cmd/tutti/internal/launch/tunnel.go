package launch

import (
	"io"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/mux"
)

// At start-up every rank connects to rank 0. From other hosts it does so through a tunnel, which needs no port and no
// choice of network:
//
//	rank ── socket ──▶ its agent ── stream ──▶ launcher ── stream ──▶ rank 0's agent ── socket ──▶ rank 0
//
// The two ranks prove the job key to each other, as over any connection.

// acceptTunnels gives each connection a stream, and asks the launcher to lead it on.
func (a *agent) acceptTunnels(listener *net.UnixListener) {
	for id := firstTunnel; ; id++ {
		conn, err := listener.AcceptUnix()
		switch {
		case err != nil: // it is out of descriptors, until other tunnels end
			time.Sleep(50 * time.Millisecond)
		case isStranger(conn):
			conn.Close()
		default:
			a.tell(report{Tunnel: id})
			go splice(conn, a.link.Stream(id))
		}
	}
}

// isStranger keeps the host's other users from loading the launcher. A rank may have changed to or from root.
func isStranger(conn *net.UnixConn) bool {
	var peer *unix.Ucred
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { peer, _ = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	}
	own := uint32(os.Geteuid())
	return peer == nil || peer.Uid != own && peer.Uid != 0 && own != 0
}

// leadTunnel joins a stream from any host to a new one on rank 0's.
func (c *conductor) leadTunnel(from *mux.Stream) {
	root, id := c.hosts[0], firstTunnel+mux.ID(c.tunnels.Add(1))
	root.tell(order{Tunnel: id})
	splice(from, root.link.Stream(id))
}

// endTunnel connects a stream to rank 0. The other rank tries again if that fails, but waiting here costs less.
func (a *agent) endTunnel(stream *mux.Stream) {
	const patience = 2 * time.Second
	for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Millisecond + time.Since(start)/8) {
		if conn, err := net.Dial("unix", a.plan.Root); err == nil {
			splice(conn, stream)
			return
		}
	}
	stream.Close()
}

// splice copies both ways. What one end has sent still arrives when it can no longer be written to.
func splice(a, b io.ReadWriteCloser) {
	carry := func(to io.WriteCloser, from io.Reader) {
		_, _ = io.Copy(to, from)
		_, _ = io.Copy(io.Discard, from)
		to.Close()
	}
	go carry(a, b)
	carry(b, a)
}

// pour copies one way, and closes both ends: that passes on the end of the data, or the loss of its reader.
func pour(to io.WriteCloser, from io.ReadCloser) { _ = copyAndClose(to, from) }

func copyAndClose(to io.WriteCloser, from io.ReadCloser) error {
	defer from.Close()
	defer to.Close()
	_, err := io.Copy(to, from)
	return err
}
