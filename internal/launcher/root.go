package launcher

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/network/dial"
)

// A request is what a rank asks of the root. The first one also says who it is.
type request struct {
	Ask            ask
	Protocol, Size int     `json:",omitempty"`
	Record         []byte  `json:",omitempty"`
	Failure        failure `json:",omitzero"`
}

type ask int

const (
	askFence ask = iota
	askRecords
	askMissing // this rank gives up, and wants to know for whom it has waited
	askToRelay // all that follows is frames
)

type reply struct {
	Records map[int][]byte `json:",omitempty"`
	Missing string         `json:",omitempty"`
	Failure failure        `json:",omitzero"`
}

// A failure is an error on its way to another process.
type failure struct {
	Code fault.Code
	Text string
}

func failureOf(err error) failure {
	if err == nil {
		return failure{}
	}
	return failure{fault.CodeOf(err), err.Error()}
}

func (f failure) err() error {
	if f.Code == 0 {
		return nil
	}
	return fault.New(f.Code.Kind(), "%s", f.Text)
}

// rootID is the root's ID in proofs, which no rank has.
const rootID = -1

// lastWord is how long a rank whose time is up waits for the root to say which ranks are missing.
const lastWord = 500 * time.Millisecond

// A rootClient is the Launcher of ranks that know only their rank, size and key. One of them, as a rule rank 0, is the
// root and serves them all, itself included.
type rootClient struct {
	rank, size  int
	from        rankVariables
	secret      []byte
	serves      bool
	network     string
	addresses   []string // the root takes the first that is free
	relaySocket string
	hint        string // what else to try if it is not found

	server    atomic.Pointer[rootServer]
	connected atomic.Bool
	relay     *relay // if this rank is its host's
	conn      net.Conn
	replies   *json.Decoder
	records   map[int][]byte
}

// newRootClient takes TCP addresses, or the name of an abstract Unix socket. With none, it names one from the key.
func newRootClient(id Identity, serves bool, addresses ...string) *rootClient {
	c := &rootClient{rank: id.Rank, size: id.Size, from: ownVariables, secret: id.Key.Derive("root", nil), serves: serves, network: "unix", addresses: addresses}
	if len(addresses) == 0 {
		c.addresses = []string{SocketName(id.Key.Derive("root socket", fmt.Append(nil, os.Geteuid())))}
	} else if !strings.HasPrefix(addresses[0], "@") {
		c.network, c.relaySocket = "tcp", SocketName(id.Key.Derive("relay socket", fmt.Append(nil, os.Geteuid(), addresses)))
	}
	return c
}

// SocketName returns that of an abstract Unix socket, given a derived secret.
func SocketName(derived []byte) string { return "@tutti/" + hex.EncodeToString(derived[:16]) }

func (c *rootClient) Fence(ctx context.Context, record []byte, failure error) error {
	if c.conn == nil {
		if err := c.connect(ctx); err != nil {
			return err
		}
	}
	c.records = nil
	_, err := c.ask(ctx, request{Ask: askFence, Protocol: Protocol, Size: c.size, Record: record, Failure: failureOf(failure)})
	return cmp.Or(failure, err)
}

func (c *rootClient) Get(ctx context.Context, rank int) (record []byte, err error) {
	if c.records == nil {
		var r reply
		r, err = c.ask(ctx, request{Ask: askRecords})
		c.records = r.Records
	}
	return c.records[rank], err
}

func (c *rootClient) Close(ctx context.Context) {
	if c.conn != nil {
		c.conn.Close()
	}
	if c.relay != nil {
		c.relay.close(ctx)
	}
	if server := c.server.Swap(nil); server != nil {
		server.close(ctx)
	}
	c.conn, c.relay = nil, nil
}

// awaited says what start-up waits for, or "" if it is for the root to say. Any goroutine may call it.
func (c *rootClient) Awaited() string {
	if server := c.server.Load(); server != nil {
		server.mu.Lock()
		defer server.mu.Unlock()
		return server.missing() + " to call Init"
	}
	if !c.connected.Load() {
		return c.root()
	}
	return ""
}

func (c *rootClient) root() string {
	if c.network == "tcp" {
		return "rank 0 at " + c.addresses[0]
	}
	return "rank 0"
}

// listen leaves it at that if all addresses are taken, since whoever has one may say that there are two of this rank.
func (c *rootClient) listen() error {
	for _, address := range c.addresses {
		// On the host itself, its name may resolve to an address that no other can reach.
		if host, port, err := net.SplitHostPort(address); c.network == "tcp" && err == nil && host != "localhost" && net.ParseIP(host) == nil {
			address = ":" + port
		}
		socket, err := net.Listen(c.network, address)
		if _, port, _ := net.SplitHostPort(address); errors.Is(err, syscall.EADDRNOTAVAIL) { // as a Kubernetes service's is
			socket, err = net.Listen(c.network, ":"+port)
		}
		if err == nil {
			c.server.Store(serveRoot(dial.Identity{Secret: c.secret, ID: rootID}.Guard(socket), c.size, c.from))
			return nil
		}
		if !errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("cannot listen for the other ranks: %w", err)
		}
	}
	return nil
}

func (c *rootClient) connect(ctx context.Context) error {
	if c.serves {
		if err := c.listen(); err != nil {
			return err
		}
	}
	var why error
	for pause := 100 * time.Microsecond; ctx.Err() == nil; pause = min(pause+pause/4, 100*time.Millisecond) {
		for i, address := range c.addresses {
			err := c.tryToConnect(ctx, address)
			if c.connected.Store(err == nil); err == nil {
				return nil
			}
			if shortage := fault.Shortage(err); shortage != nil {
				if server := c.server.Load(); server != nil {
					server.starve(shortage)
				}
				return fmt.Errorf("it %w", shortage)
			}
			if i == 0 && ctx.Err() == nil {
				why = err
			}
		}
		if c.serves && c.server.Load() == nil && pause > 50*time.Millisecond {
			return fault.Argument("cannot listen for the other ranks: another process holds %s; choose another port", c.addresses[0])
		}
		time.Sleep(pause)
	}
	if why != nil && c.network == "tcp" {
		return GaveUp(ctx, fmt.Sprintf("%s (%v%s)", c.root(), why, c.hint))
	}
	return GaveUp(ctx, c.root())
}

func (c *rootClient) tryToConnect(ctx context.Context, address string) (err error) {
	if c.network == "unix" || c.serves {
		c.conn, err = c.reach(ctx, c.network, address)
	} else {
		c.conn, err = c.reachByRelay(ctx, address)
	}
	if err == nil {
		c.replies = json.NewDecoder(c.conn)
	}
	return err
}

func (c *rootClient) reachByRelay(ctx context.Context, address string) (net.Conn, error) {
	if conn, err := c.reach(ctx, "unix", c.relaySocket); err == nil {
		return conn, nil
	}
	root, err := c.reach(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if socket, err := net.Listen("unix", c.relaySocket); err == nil {
		c.relay = startRelay(root, dial.Identity{Secret: c.secret, ID: rootID}.Guard(socket))
		return c.reach(ctx, "unix", c.relaySocket)
	}
	conn, err := c.reach(ctx, "unix", c.relaySocket)
	if err != nil { // a stranger has the name, or the relay has just closed
		return root, nil
	}
	root.Close()
	return conn, nil
}

func (c *rootClient) reach(ctx context.Context, network, address string) (net.Conn, error) {
	const patience = 5 * time.Second // for what may be a stranger, or a firewall
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	if err := (dial.Identity{Secret: c.secret, ID: c.rank}).Prove(ctx, conn, rootID); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (c *rootClient) ask(ctx context.Context, question request) (r reply, err error) {
	// A root that has hung up may have said why, so it is the reading that counts.
	conn := c.conn
	_ = json.NewEncoder(conn).Encode(question)
	stop := context.AfterFunc(ctx, func() {
		_ = conn.SetDeadline(time.Now().Add(lastWord))
		_ = json.NewEncoder(conn).Encode(request{Ask: askMissing})
	})
	err = c.replies.Decode(&r)
	switch {
	case !stop():
		return r, GaveUp(ctx, cmp.Or(r.Missing, "the other ranks"))
	case err != nil && c.relay != nil && c.relay.shortage.Load() != nil:
		return r, fmt.Errorf("it relays for its host's ranks, and %w", *c.relay.shortage.Load())
	case err != nil && c.relay == nil && conn.LocalAddr().Network() != c.network:
		return r, fault.New(fault.ErrLost, "rank 0 ended during start-up, or else the rank that relays for this host")
	case err != nil:
		return r, fault.New(fault.ErrLost, "rank 0 ended during start-up")
	}
	return r, r.Failure.err()
}
