package dial

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"
)

var (
	secret           = []byte("the secret of this job")
	dialer, listener = Identity{secret, 3}, Identity{secret, 7}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func says(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, which should say %q", err, word)
		}
	}
}

// admit has the listener check whatever a client does on a pipe.
func admit(t *testing.T, visit func(net.Conn)) (who int, err error) {
	near, far := net.Pipe()
	left := make(chan struct{})
	go func() {
		defer close(left)
		defer far.Close()
		visit(far)
	}()
	who, err = listener.Admit(t.Context(), near)
	near.Close()
	<-left
	return who, err
}

func TestProofNeedsTheSecretAndTheRightListener(t *testing.T) {
	for name, c := range map[string]struct {
		me   Identity
		whom int
		want error
	}{
		"member":                     {dialer, listener.ID, nil},
		"stale job":                  {Identity{[]byte("an earlier secret"), dialer.ID}, listener.ID, errStranger},
		"another process of the job": {dialer, listener.ID + 1, errStranger},
	} {
		var proved error
		who, admitted := admit(t, func(conn net.Conn) { proved = c.me.Prove(t.Context(), conn, c.whom) })
		if !errors.Is(proved, c.want) || !errors.Is(admitted, c.want) || c.want == nil && who != c.me.ID {
			t.Errorf("%s: the dialer gets %v, and the listener %v and ID %d", name, proved, admitted, who)
		}
	}
}

type recorder struct {
	net.Conn
	said, heard bytes.Buffer
}

func (r *recorder) Write(b []byte) (int, error) { return io.MultiWriter(r.Conn, &r.said).Write(b) }
func (r *recorder) Read(b []byte) (int, error)  { return io.TeeReader(r.Conn, &r.heard).Read(b) }

func TestRecordedProofIsGoodForNeitherEnd(t *testing.T) {
	var tape recorder
	_, err := admit(t, func(conn net.Conn) {
		tape.Conn = conn
		_ = dialer.Prove(t.Context(), &tape, listener.ID)
	})
	check(t, err)
	replay := func(conn net.Conn, recording []byte) {
		go func() { _, _ = conn.Write(recording) }()
		_, _ = io.Copy(io.Discard, conn)
	}
	if _, err := admit(t, func(conn net.Conn) { replay(conn, tape.said.Bytes()) }); !errors.Is(err, errStranger) {
		t.Errorf("the listener gets %v", err)
	}
	near, far := net.Pipe()
	defer near.Close()
	go replay(far, tape.heard.Bytes())
	if err := dialer.Prove(t.Context(), near, listener.ID); !errors.Is(err, errStranger) {
		t.Errorf("the dialer gets %v", err)
	}
}

func TestProofEndsWithItsContext(t *testing.T) {
	near, _ := net.Pipe()
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if err := dialer.Prove(ctx, near, listener.ID); !errors.Is(err, context.DeadlineExceeded) {
		t.Error(err)
	}
}
