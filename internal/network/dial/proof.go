// Package dial makes connections between the processes of a job: it chooses addresses, finds one that works, and has
// both ends prove the job's secret before any data.
package dial

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
)

// The proof is four messages:
//
//	dialer:   magic, its ID, its challenge, a signature
//	listener: its challenge, a signature
//	dialer:   a signature
//	listener: one byte
//
// A signature covers its step, both IDs and the challenges so far. The first could be a replay and proves nothing;
// it keeps the listener from signing for strangers. The last byte tells the dialer that it has not been dropped.
const (
	magic         = "tutti/1\n"
	idSize        = 8
	challengeSize = 16
	signatureSize = sha256.Size
)

var (
	errStranger = errors.New("answered by another process, or by another job")
	errHungUp   = errors.New("hung up")
)

// An Identity is one process among those that share a secret.
type Identity struct {
	Secret []byte
	ID     int // as a rule, its rank
}

// Prove is the dialer's side of the proof, on a connection that should lead to the process with the ID whom.
// If ctx ends first, it closes the connection.
func (me Identity) Prove(ctx context.Context, conn net.Conn, whom int) error {
	t, err := me.challenge(ctx, conn, whom)
	if err != nil {
		return err
	}
	return t.conclude(ctx, conn)
}

// challenge has the listener prove itself. The listener does not yield the connection before conclude, so a dialer
// may get this far on several and keep one.
func (me Identity) challenge(ctx context.Context, conn net.Conn, whom int) (*transcript, error) {
	t := &transcript{secret: me.Secret, dialer: me.ID, listener: whom}
	hello := binary.LittleEndian.AppendUint64([]byte(magic), uint64(me.ID))
	hello = append(hello, t.newChallenge()...)
	answer, err := converse(ctx, conn, append(hello, t.sign("hello")...), challengeSize+signatureSize)
	if err != nil {
		return nil, err
	}
	if !t.verify("listener", answer) {
		return nil, errStranger
	}
	return t, nil
}

func (t *transcript) conclude(ctx context.Context, conn net.Conn) error {
	_, err := converse(ctx, conn, t.sign("dialer"), 1)
	return err
}

// Admit is the listener's side of the proof, and returns the dialer's ID. If ctx ends first, it closes the connection.
func (me Identity) Admit(ctx context.Context, conn net.Conn) (who int, err error) {
	hello, err := converse(ctx, conn, nil, len(magic)+idSize+challengeSize+signatureSize)
	if err != nil {
		return 0, err
	}
	if string(hello[:len(magic)]) != magic {
		return 0, errStranger
	}
	hello = hello[len(magic):]
	t := &transcript{secret: me.Secret, dialer: int(binary.LittleEndian.Uint64(hello)), listener: me.ID}
	if !t.verify("hello", hello[idSize:]) {
		// A wrong answer, unlike silence, tells the dialer not to try this address again.
		_, _ = converse(ctx, conn, make([]byte, challengeSize+signatureSize), 0)
		return 0, errStranger
	}
	challenge := t.newChallenge()
	answer, err := converse(ctx, conn, slices.Concat(challenge, t.sign("listener")), signatureSize)
	if err != nil {
		return 0, err
	}
	if !t.verify("dialer", answer) {
		return 0, errStranger
	}
	_, err = converse(ctx, conn, []byte{1}, 0)
	return t.dialer, err
}

// A transcript is what the signatures of one proof cover.
type transcript struct {
	secret           []byte
	dialer, listener int
	challenges       []byte
}

func (t *transcript) newChallenge() []byte {
	challenge := make([]byte, challengeSize)
	_, _ = rand.Read(challenge) // never fails
	t.challenges = append(t.challenges, challenge...)
	return challenge
}

func (t *transcript) sign(step string) []byte {
	text := []byte(magic + step + "\x00")
	text = binary.LittleEndian.AppendUint64(text, uint64(t.dialer))
	text = binary.LittleEndian.AppendUint64(text, uint64(t.listener))
	mac := hmac.New(sha256.New, t.secret)
	mac.Write(append(text, t.challenges...))
	return mac.Sum(nil)
}

// verify checks a message that ends in a signature. What comes before that is the other end's challenge.
func (t *transcript) verify(step string, message []byte) bool {
	split := len(message) - signatureSize
	t.challenges = append(t.challenges, message[:split]...)
	return hmac.Equal(message[split:], t.sign(step))
}

// converse says something, if there is anything to say, and returns the next n bytes.
// It interrupts by closing, since a tunnel may have no deadlines.
func converse(ctx context.Context, conn net.Conn, say []byte, n int) (answer []byte, err error) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	if len(say) > 0 {
		_, err = conn.Write(say)
	}
	if answer = make([]byte, n); err == nil {
		_, err = io.ReadFull(conn, answer)
	}
	switch {
	case !stop():
		return nil, ctx.Err()
	case errors.Is(err, syscall.ETIMEDOUT):
		return nil, syscall.ETIMEDOUT
	case err != nil:
		return nil, errHungUp
	}
	return answer, nil
}
