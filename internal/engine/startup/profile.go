package startup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine"
	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/engine/profile"
	"github.com/tutti/tutti/internal/network/scratch"
	"github.com/tutti/tutti/internal/textfile"
)

// beginProfile starts the one that TUTTI_PROFILE asks for. It ends when the world has closed.
//
// It has a communicator of its own, so that ranks which still need one that has closed the world get their usual error.
func (s *starter) beginProfile(ctx context.Context, world *engine.Comm) error {
	if s.Size > 1 && !s.OverHost && s.Transport == nil {
		return fmt.Errorf("TUTTI_PROFILE needs messages, but %w", s.NoTransport())
	}
	path, err := filepath.Abs(s.Settings.Profile) // the program may change its directory
	if err != nil {
		return err
	}
	if err := unix.Access(filepath.Dir(path), unix.W_OK); err != nil && s.Rank == 0 {
		s.Say(process.Warning, "TUTTI_PROFILE: cannot write in %s (%v); make that directory before the job ends", filepath.Dir(path), err)
	}
	own := s.joinAll(s.first.profile)
	peers, recorder := &profilePeers{comm: own, ctx: ctx}, profile.NewRecorder()
	job := &profile.Job{Peers: peers, Rank: s.Rank, Size: s.Size, Host: s.Node.Host}
	if err := recorder.Begin(job); err != nil {
		return errors.Join(err, own.Release())
	}
	s.Profile, peers.ctx = recorder, context.Background()
	world.OnClose(func(err error) {
		if err == nil {
			err = s.endProfile(job, path)
		}
		if err == nil {
			peers.scratch.Free()
		} else if s.Rank == 0 {
			s.Say(process.Warning, "no profile in %s: %v", path, err)
		}
		_ = own.Release() // a profile is never worth a failure
	})
	return nil
}

func (s *starter) endProfile(job *profile.Job, path string) error {
	p, err := s.Profile.End(job)
	if p == nil {
		return err
	}
	p.Date, p.Tutti = time.Now().UTC().Truncate(time.Second), config.Version()
	if program, err := os.Executable(); err == nil {
		p.Program = filepath.Base(program)
	}
	if !s.RecordsCalls() {
		s.Host.Describe(p)
	}
	text, err := json.MarshalIndent(p, "", " ")
	if err != nil {
		return err
	}
	return textfile.Supersede(path, append(text, '\n'))
}

// profilePeers are a [profile.Peers]. A host may not be given Go's memory, so the data passes through scratch.
type profilePeers struct {
	comm    *engine.Comm
	ctx     context.Context
	scratch scratch.Memory
}

func (p *profilePeers) Send(to int, data []byte) error {
	room, err := p.scratch.Reserve(len(data))
	if err == nil {
		copy(room, data)
		_, err = p.comm.ExchangeOwn(p.ctx, &p2p.Message{Peer: to, Data: room}, nil)
	}
	return err
}

func (p *profilePeers) Receive(from int, data []byte) error {
	room, err := p.scratch.Reserve(len(data))
	if err == nil {
		_, err = p.comm.ExchangeOwn(p.ctx, nil, &p2p.Message{Peer: from, Data: room})
		copy(data, room)
	}
	return err
}
