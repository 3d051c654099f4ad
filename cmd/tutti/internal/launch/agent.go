package launch

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti/cmd/tutti/internal/launch/mux"
)

// agentName is the only argument of an agent.
const agentName = "job-agent"

// An agent stands in for the launcher on one host.
type agent struct {
	link    *mux.Link
	orders  *gob.Decoder
	reports *gob.Encoder
	plan    plan
}

// serveAsAgent is the agent's main function. It returns when the launcher has hung up and no rank is left.
func serveAsAgent() int {
	surviveBrokenPipes()
	fmt.Print(greeting, version)
	a := &agent{link: mux.New(os.Stdin, os.Stdout)}
	a.link.SetPatience(UsualHostTimeout)
	control := a.link.Stream(controlStream)
	a.orders, a.reports = gob.NewDecoder(control), gob.NewEncoder(control)
	if a.orders.Decode(&a.plan) != nil {
		return statusFailed
	}
	a.link.SetPatience(a.plan.HostTimeout)

	if status, err := a.serve(); err != nil {
		a.tell(report{Failure: &failure{Status: status, Why: fmt.Sprintf("on %s: %v", a.plan.Host, err), Fatal: true}})
	}
	a.tell(report{Ended: true})
	<-a.link.Done()
	return 0
}

// tell fails only when the launcher has gone, which also ends its orders.
func (a *agent) tell(r report) { _ = a.reports.Encode(r) }

func (a *agent) serve() (status int, err error) {
	if status, err := a.prepare(); err != nil {
		return status, err
	}
	a.tell(report{Ready: true})
	for o := range decodeAll[order](a.orders) {
		if o.Start {
			return a.run()
		}
		a.mindSuspension(o)
	}
	return 0, nil
}

// prepare does all that can fail without starting a rank.
func (a *agent) prepare() (status int, err error) {
	p := &a.plan
	if err := os.Chdir(p.Dir); err != nil {
		return statusFailed, fmt.Errorf("cannot enter %s: %w; start the job in a directory that every host has", p.Dir, errors.Unwrap(err))
	}
	if p.Root != "" && !p.hasRankZero() {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: p.Root})
		if err != nil {
			return statusFailed, fmt.Errorf("cannot open a socket for the ranks: %w", err)
		}
		go a.acceptTunnels(listener)
	}
	return p.settle()
}

// run returns when the keeper has ended. Some of the output may still be on its way.
func (a *agent) run() (status int, err error) {
	// A scheduler's SIGTERM reaches every process, and must not cut short the time that it gives the ranks.
	signals := make(chan os.Signal, 16)
	catch(signals, endingSignals)
	keeper, reports, err := a.startKeeper()
	if err != nil {
		return statusFailed, err
	}
	go a.obey(keeper)
	go func() {
		for sig := range signals {
			keeper.tell(order{Signal: sig.(syscall.Signal)})
		}
	}()

	told := false
	for r := range decodeAll[report](reports) {
		a.tell(r)
		told = told || r.Failure != nil
	}
	<-keeper.ended
	if status, err = keeper.status(); status != 0 && !told {
		err = cmp.Or(err, errors.New("the ranks' output is incomplete"))
	}
	return status, err
}

// startKeeper connects the keeper's files to the launcher's streams.
func (a *agent) startKeeper() (*keeperProcess, *gob.Decoder, error) {
	var stdin, stdout, stderr, reports struct{ r, w *os.File }
	for _, pipe := range []*struct{ r, w *os.File }{&stdin, &stdout, &stderr, &reports} {
		var err error
		if pipe.r, pipe.w, err = os.Pipe(); err != nil {
			return nil, nil, withCure(err)
		}
	}
	defer closeAll(stdin.r, stdout.w, stderr.w, reports.w)
	go pour(stdin.w, a.link.Stream(stdinStream))
	go pour(a.link.Stream(stdoutStream), stdout.r)
	go pour(a.link.Stream(stderrStream), stderr.r)

	files := keeperFiles{stdin.r, stdout.w, stderr.w, reports.w}
	if a.plan.OneOutput {
		files.stderr = files.stdout
	}
	keeper, err := startKeeper(&a.plan, files)
	return keeper, gob.NewDecoder(reports.r), err
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		file.Close()
	}
}

// obey carries out orders, and kills the ranks when there are no more.
func (a *agent) obey(keeper *keeperProcess) {
	defer keeper.pipe.Close()
	for o := range decodeAll[order](a.orders) {
		if o.Tunnel != 0 {
			go a.endTunnel(a.link.Stream(o.Tunnel))
			continue
		}
		a.mindSuspension(o)
		keeper.tell(o)
	}
}

// mindSuspension excuses the silence of a launcher that Ctrl-Z has stopped.
func (a *agent) mindSuspension(o order) {
	switch o.Signal {
	case unix.SIGTSTP:
		a.link.SetPatience(0)
	case unix.SIGCONT:
		a.link.SetPatience(a.plan.HostTimeout)
	}
}
