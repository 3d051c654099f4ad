package launcher

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/launcher/slurm"
	"github.com/tutti/tutti/internal/network/dial"
)

// slurmStep is srun without an MPI plug-in. The first task on the step's first node serves as the root.
var slurmStep = starter{
	name: "srun", variables: []string{"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_PROCID"},
	seen: inStep,
	join: joinStep,
}

func inStep() bool { return isSet("SLURM_PROCID") && isSet("SLURM_STEP_NUM_TASKS") && slurm.InStep() }

func stepName() string { return os.Getenv("SLURM_JOB_ID") + "." + os.Getenv("SLURM_STEP_ID") }

func joinStep(ctx context.Context, s *config.Settings) (id Identity, err error) {
	id = Identity{Rank: number("SLURM_PROCID"), Size: number("SLURM_STEP_NUM_TASKS")}
	if id.Size == 1 {
		return alone(), nil
	}
	if id.Rank < 0 || id.Rank >= id.Size {
		return id, fault.Argument("SLURM_PROCID=%d is not below SLURM_STEP_NUM_TASKS=%d; start a heterogeneous step with "+
			"srun --mpi=pmix", id.Rank, id.Size)
	}
	nodes, err := slurm.Hosts(os.Getenv("SLURM_STEP_NODELIST"))
	if err != nil {
		return id, fault.Argument("SLURM_STEP_NODELIST: %v", err)
	}
	if id.Key, err = stepKey(s.JobKey); err != nil {
		return id, err
	}

	var roots []string
	if id.OneMachine = len(nodes) == 1; s.Root != "" {
		roots = []string{s.Root}
	} else if !id.OneMachine {
		if roots, err = stepRoots(id.Key, addressOf(ctx, nodes[0]), s.Ports); err != nil {
			return id, err
		}
	}
	client := newRootClient(id, number("SLURM_NODEID") == 0 && number("SLURM_LOCALID") == 0, roots...)
	client.from = rankVariables{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}
	if s.JobKey == "" {
		client.hint = "; if the nodes share no home directory, set TUTTI_JOB_KEY"
	}
	id.Launcher = stepLauncher{client}
	return id, nil
}

// A stepLauncher is a Supervisor that cancels its step, whose other tasks Slurm would leave running.
type stepLauncher struct{ *rootClient }

func (stepLauncher) Abort() {
	_ = exec.Command("scancel", stepName()).Run() // without it, ranks still end when they next need this one
}

func (stepLauncher) Leave() {}

// stepKey returns a key that is secret, and that differs for every step of every run of a job.
func stepKey(secret string) (key Key, err error) {
	if secret == "" {
		if secret, err = userSecret(); err != nil {
			return key, fault.Argument("srun without an MPI plug-in has no private channel, and %v; "+
				"export TUTTI_JOB_KEY=$(openssl rand -hex 32) before srun", err)
		}
	}
	key, err = KeyFrom(secret)
	copy(key.secret[:], key.Derive("step", fmt.Appendln(nil, os.Getenv("SLURM_CLUSTER_NAME"), stepName(), os.Getenv("SLURM_RESTART_COUNT"))))
	return key, err
}

// userSecret returns what a file in the user's home holds. Of the ranks that find none, one makes it.
func userSecret() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "tutti", "secret")
	info, err := os.Stat(path)
	// A network file system may go on for a while saying that it is missing.
	for tries := 0; errors.Is(err, fs.ErrNotExist) && tries < 100; tries++ {
		if err := writeOnce(path, NewSecret()+"\n"); err != nil {
			return "", err
		}
		time.Sleep(time.Duration(tries) * 10 * time.Millisecond)
		info, err = os.Stat(path)
	}
	if err != nil {
		return "", err
	}
	if info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("others may read %s, which should be deleted", path)
	}
	text, err := os.ReadFile(path)
	if secret := strings.TrimSpace(string(text)); err != nil || len(secret) >= shortestSecret {
		return secret, err
	}
	return "", fmt.Errorf("%s is too short, and should be deleted", path)
}

// writeOnce makes a private file that is never seen half written. It leaves one that exists.
func writeOnce(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "new")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Link(file.Name(), path)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

// addressOf returns a name or an address by which a node can be reached. Slurm's own name for it need not resolve.
func addressOf(ctx context.Context, node string) string {
	if _, err := net.DefaultResolver.LookupHost(ctx, node); err != nil {
		description, _ := exec.CommandContext(ctx, "scontrol", "show", "node", node).Output() // if not, the name gets its error later
		if m := regexp.MustCompile(`NodeAddr=(\S+)`).FindSubmatch(description); m != nil {
			return string(m[1])
		}
	}
	return node
}

// stepRoots returns the addresses of which the root takes the first that is free. They follow from the key.
func stepRoots(key Key, host, allowed string) (roots []string, err error) {
	const choices, belowEphemeral = 6, "20000-29999"
	if allowed == "" {
		allowed = belowEphemeral
	}
	first, last, err := dial.Ports(allowed)
	start := int(binary.LittleEndian.Uint16(key.Derive("root port", nil)))
	for i := 0; i < min(choices, last-first+1) && err == nil; i++ {
		roots = append(roots, net.JoinHostPort(host, strconv.Itoa(first+(start+i)%(last-first+1))))
	}
	return roots, err
}
