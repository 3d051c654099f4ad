package process

import (
	"errors"
	"os"
	"time"

	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher"
)

// CommOpened counts a new communicator.
func (p *Process) CommOpened() { p.comms.Add(1) }

// CommClosed leaves the job with the last communicator.
func (p *Process) CommClosed() (err error) {
	if p.comms.Add(-1) > 0 {
		return nil
	}
	err = p.CloseNetwork()
	p.Node.Leave()
	if supervisor, ok := p.Launcher.(launcher.Supervisor); ok && !p.FailedToStart {
		supervisor.Leave()
	}
	p.Space.Close()
	return errors.Join(err, p.release())
}

// CloseNetwork closes the network, if there is one. It says so if a stopped peer holds it up.
func (p *Process) CloseNetwork() error {
	if p.Network == nil {
		return nil
	}
	defer time.AfterFunc(p.Settings.StallWarning, func() { p.ReportStall("a stopped rank to take what this one has sent") }).Stop()
	return p.Network.Close()
}

// Leave tells the other ranks that this one has finished, whatever communicators it has left open.
// It is for ranks that are goroutines, whose end nobody else would notice.
func (p *Process) Leave() {
	if p.comms.Load() > 0 {
		p.Node.Leave()
	}
}

// Abort ends the job. Ranks on other nodes that wait in the given contexts hear why.
func (p *Process) Abort(cause error, contexts ...uint64) {
	err, echo := cause, errors.Is(cause, fault.ErrAborted) // of another rank's, which has said why
	if !echo {
		err = p.Blame(p.Rank, fault.ErrAborted, "aborted the job: %v", cause)
	}
	if p.comms.Load() > 0 {
		p.Node.Abort(err)
		for i := 0; i < len(contexts) && p.Network != nil; i++ {
			p.Network.Forget(contexts[i], err)
		}
	}
	if p.Goroutines {
		p.Exit(err)
	}
	if !echo {
		p.Say(Fatal, "%v", err)
	}
	if aborter, ok := p.Launcher.(launcher.Aborter); ok {
		AbortJob(aborter)
	}
	os.Exit(launcher.StatusAborted)
}

// AbortJob first gives the launcher time to pass on what the ranks have printed, which it would drop.
func AbortJob(aborter launcher.Aborter) {
	time.Sleep(200 * time.Millisecond)
	aborter.Abort()
}
