package flow

import (
	"errors"

	"github.com/tutti/tutti/internal/fault"
)

// A cause travels as the rank to blame (4 bytes), the fault.Code, the length of the host's name, that name, and a
// text. An orderly close has no bytes.
const (
	causeHead = 6
	mostHost  = 255
	mostCause = 1024
)

func (e *Endpoint) encodeCause(cause error) []byte {
	if cause == nil {
		return nil
	}
	rank, host, text := e.cfg.Rank, e.cfg.Host, "gave up: "+cause.Error()
	if blame, ok := errors.AsType[*fault.RankError](cause); ok {
		rank, host, text = blame.Rank, blame.Host, blame.Err.Error()
	}
	host = host[:min(len(host), mostHost)]
	b := append(wire.AppendUint32(nil, uint32(rank)), byte(fault.CodeOf(cause)), byte(len(host)))
	b = append(b, host...)
	return append(b, text[:min(len(text), mostCause-len(b))]...)
}

func (p *Peer) decodeCause(b []byte) (d *departure, ok bool) {
	if len(b) == 0 {
		return p.orderly(), true
	}
	if len(b) < causeHead || len(b) < causeHead+int(b[5]) {
		return nil, false
	}
	rank, code, host, text := int(wire.Uint32(b)), fault.Code(b[4]), b[causeHead:][:b[5]], b[causeHead:][b[5]:]
	if code == 0 {
		code = fault.CodeOf(fault.ErrBroken)
	}
	err := &fault.RankError{Rank: rank, Host: string(host), Err: fault.New(code.Kind(), "%s", text)}
	return &departure{err: err, failed: true}, true
}

func (p *Peer) orderly() *departure {
	return &departure{err: p.blame("closed the communicator while others wait for it")}
}

func (p *Peer) blame(text string) error {
	return &fault.RankError{Rank: p.Rank, Host: p.Host, Err: fault.New(fault.ErrLost, "%s", text)}
}
