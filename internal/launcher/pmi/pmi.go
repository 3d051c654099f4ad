// Package pmi speaks versions 1 and 2 of the Process Management Interface, as the launchers of MPICH, Intel MPI and
// Slurm serve it.
package pmi

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// LongestValue is what Put takes. Servers hold 1,024 bytes, but some read no more than that for a whole command.
const LongestValue = 512

// A Client is a rank's connection to its launcher. Keys and values are letters, digits, '-', '_' and '.' only, and
// keys have at most 63. Another goroutine may use the client while one waits in Fence.
type Client struct {
	Rank, Size int
	Version    int

	conn    net.Conn
	dialect *dialect
	job     string

	asking          sync.Mutex
	replies, fences chan message // closed when the connection ends
}

// Connect joins the launcher that the environment names.
func Connect(ctx context.Context) (*Client, error) {
	conn, err := connection(ctx)
	if err != nil {
		return nil, err
	}
	c := &Client{conn: conn, Version: 1, dialect: &version1, replies: make(chan message, 1), fences: make(chan message, 1)}
	reader := bufio.NewReaderSize(conn, longest)
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if err = c.greet(reader); !stop() {
		err = errors.New("it does not answer")
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	go c.listen(reader)
	return c, nil
}

// JobID returns the name that only a launcher that was asked for version 2 gives its job. Hydra gives none, but passes
// on that of an outer launcher; and its fence of version 2 does not wait.
func JobID() string {
	if underHydra := os.Getenv("MPI_LOCALNRANKS") != ""; underHydra {
		return ""
	}
	return os.Getenv("PMI_JOBID")
}

func connection(ctx context.Context) (net.Conn, error) {
	text := os.Getenv("PMI_FD")
	if text == "" {
		return new(net.Dialer).DialContext(ctx, "tcp", os.Getenv("PMI_PORT"))
	}
	fd, err := strconv.Atoi(text)
	if err == nil {
		_, err = syscall.GetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_TYPE)
	}
	if err != nil {
		return nil, fmt.Errorf("PMI_FD=%s is not a socket (%w); whatever starts this program must leave that descriptor open", text, err)
	}
	file := os.NewFile(uintptr(fd), "PMI_FD")
	defer file.Close()
	return net.FileConn(file)
}

func (c *Client) greet(reader *bufio.Reader) (err error) {
	// After an error, these do nothing.
	hear := func() (reply message) {
		if err == nil {
			reply, err = c.dialect.read(reader)
		}
		if err == nil {
			err = reply.failure()
		}
		return reply
	}
	ask := func(format string, args ...any) message {
		if err == nil {
			err = c.send(format, args...)
		}
		return hear()
	}

	place := message{"rank": os.Getenv("PMI_RANK"), "size": os.Getenv("PMI_SIZE")}
	if os.Getenv("PMI_FD") == "" {
		ask("cmd=initack pmiid=%s", os.Getenv("PMI_ID"))
		place["size"], place["rank"] = hear()["size"], hear()["rank"]
		hear() // whether to debug
	}
	if c.job = JobID(); c.job != "" {
		ask("cmd=init pmi_version=2 pmi_subversion=0")
		c.Version, c.dialect = 2, &version2
		place = ask("cmd=fullinit;pmijobid=%s;pmirank=%s;threaded=FALSE;", c.job, place["rank"])
	} else {
		ask("cmd=init pmi_version=1 pmi_subversion=1")
		c.job = ask("cmd=get_my_kvsname")["kvsname"]
	}
	if err != nil {
		return err
	}
	if _, err := fmt.Sscan(place["rank"]+" "+place["size"], &c.Rank, &c.Size); err != nil || c.Rank < 0 || c.Rank >= c.Size {
		return fmt.Errorf("it makes this rank %q of %q", place["rank"], place["size"])
	}
	return nil
}

func (c *Client) listen(reader *bufio.Reader) {
	defer close(c.fences)
	defer close(c.replies)
	for {
		m, err := c.dialect.read(reader)
		switch {
		case err != nil:
			return
		case m["cmd"] == c.dialect.fenceReply:
			c.fences <- m
		default:
			c.replies <- m
		}
	}
}

func (c *Client) send(format string, args ...any) error {
	_, err := io.WriteString(c.conn, c.dialect.frame(fmt.Sprintf(format, args...)))
	return err
}

func (c *Client) call(replies <-chan message, format string, args ...any) (message, error) {
	if c.send(format, args...) == nil {
		if m, open := <-replies; open {
			return m, m.failure()
		}
	}
	return nil, errors.New("the launcher has hung up")
}

func (c *Client) ask(format string, args ...any) (message, error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	return c.call(c.replies, format, args...)
}

// Put stores a value, which others can get after the next Fence. No two ranks may put the same key.
func (c *Client) Put(key, value string) error {
	_, err := c.ask(c.dialect.put, c.job, key, value)
	return err
}

// Fence returns when all ranks have called it.
func (c *Client) Fence() error {
	_, err := c.call(c.fences, "%s", c.dialect.fence)
	return err
}

// Get returns what a rank has put.
func (c *Client) Get(_ int, key string) (string, error) {
	m, err := c.ask(c.dialect.get, c.job, key)
	return m["value"], err
}

// Announce publishes a name, which others see without a Fence.
func (c *Client) Announce(name string) error {
	_, err := c.ask(c.dialect.publish, c.job+name)
	return err
}

// Announced reports whether a rank has announced a name.
func (c *Client) Announced(_ int, name string) bool {
	m, err := c.ask(c.dialect.lookUp, c.job+name)
	return err == nil && m["port"]+m["value"] != ""
}

// Abort asks the launcher to end all ranks.
func (c *Client) Abort() {
	_ = c.send("%s", c.dialect.abort) // a launcher that has gone has ended them
}

// Finalize tells the launcher that this rank's exit will be orderly.
func (c *Client) Finalize() {
	_, _ = c.ask("%s", c.dialect.finalize) // as for Abort
	c.conn.Close()
}
