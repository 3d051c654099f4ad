package dial

import (
	"bytes"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func descriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	check(t, err)
	return len(entries)
}

func TestStrangersNeitherGetInNorKeepOthersOut(t *testing.T) {
	const strangers = 3 * mostPending
	path := filepath.Join(t.TempDir(), "socket")
	socket, err := net.Listen("unix", path)
	check(t, err)
	guard := listener.Guard(socket)
	connect := func() net.Conn {
		conn, err := net.Dial("unix", path)
		check(t, err)
		t.Cleanup(func() { conn.Close() })
		return conn
	}

	before := descriptors(t)
	for i := range strangers {
		_, err := connect().Write(bytes.Repeat([]byte("GET / HTTP/1.1\r\n"), i%5)) // most say nothing, or too little
		check(t, err)
	}
	start := time.Now()
	check(t, dialer.Prove(t.Context(), connect(), listener.ID))
	conn, err := guard.Accept()
	check(t, err)
	defer conn.Close()
	if took := time.Since(start); conn.Peer != dialer.ID || took > 2*time.Second {
		t.Errorf("admitted %d after %v", conn.Peer, took)
	}
	if held := descriptors(t) - before - strangers; held > mostPending+16 {
		t.Errorf("the listener holds %d descriptors", held)
	}

	check(t, guard.Close())
	if _, err := guard.Accept(); !errors.Is(err, net.ErrClosed) {
		t.Errorf("Accept after Close returns %v", err)
	}
}
