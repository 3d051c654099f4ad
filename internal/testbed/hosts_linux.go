package testbed

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// A Cluster is a head node and some hosts, each with its own network stack, name, processes and sshd. They share the
// machine's files, apart from /run and /dev/shm, and can reach nothing but each other. Root and the user alice can
// log in everywhere with plain ssh.
//
//	             head       cn1, cn2, ...
//	eth0         10.1.0.254 10.1.0.1, ...  named cn1, ...
//	ib1.00a0     10.2.0.254 10.2.0.1, ...  named cn1-pkey, ...
type Cluster struct {
	Head  *Host // it is also the switch of both networks
	Hosts []*Host
	Home  string // of both users, and where jobs start

	cfg ClusterConfig
}

// ClusterConfig describes a [Cluster].
type ClusterConfig struct {
	Hosts int
	IPv6  bool // fd01::1 in place of 10.1.0.1, and so on
	Rate  int  // bits a second that each link carries each way; 0 is no limit
}

// NewCluster starts a cluster that lasts as long as the test, and takes all its processes with it.
func NewCluster(t testing.TB, cfg ClusterConfig) *Cluster {
	t.Helper()
	if testing.Short() {
		t.Skip("a cluster is for the full run")
	}
	Root(t)
	Programs(t, "ip", "tc", "nft", "mount", "ssh", "ssh-keygen", "sshd")
	// The test's own directory is private, and its name may be too long for a socket.
	home, err := os.MkdirTemp("", "bed") //nolint:usetesting
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(home) })
	check(t, os.Chmod(home, 0o755))

	c := &Cluster{Home: home, cfg: cfg}
	c.Head = &Host{Name: "head", number: 254, cluster: c}
	for n := 1; n <= cfg.Hosts; n++ {
		c.Hosts = append(c.Hosts, &Host{Name: fmt.Sprint("cn", n), number: n, cluster: c})
	}
	c.writeAccounts(t)
	c.writeNames(t)
	c.writeLogins(t)
	c.Write(t, "init", initScript)

	errs := make([]error, len(c.all()))
	var boots sync.WaitGroup
	for i, h := range c.all() {
		boots.Go(func() { errs[i] = h.boot() })
	}
	boots.Wait()
	t.Cleanup(func() {
		for _, h := range c.all() {
			boots.Go(h.halt)
		}
		boots.Wait()
	})
	for _, err := range errs {
		Need(t, "namespaces with sshd", err)
	}
	c.wire(t)
	return c
}

func (c *Cluster) all() []*Host { return append([]*Host{c.Head}, c.Hosts...) }

// Names returns the hosts' names on a network, with commas between.
func (c *Cluster) Names(on Network) string {
	var names []string
	for _, h := range c.Hosts {
		names = append(names, h.Name+on.suffix)
	}
	return strings.Join(names, ",")
}

// Write makes a file in the home directory. One that starts with #! can be run.
func (c *Cluster) Write(t testing.TB, name, text string) {
	t.Helper()
	path, mode := filepath.Join(c.Home, name), os.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), mode))
}

// writeAccounts fills etc, whose files cover those of /etc on every host.
func (c *Cluster) writeAccounts(t testing.TB) {
	t.Helper()
	c.Write(t, "etc/passwd", fmt.Sprintf("root:*:0:0::%s:/bin/bash\nalice:*:%d:%[2]d::%[1]s:/bin/bash\nsshd:*:100:100::/run/sshd:/bin/false\n",
		c.Home, Stranger))
	c.Write(t, "etc/shadow", "")
	c.Write(t, "etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\nhosts: files\n")
}

func (c *Cluster) writeNames(t testing.TB) {
	t.Helper()
	names := "127.0.0.1 localhost\n"
	for _, h := range c.all() {
		for _, n := range networks {
			names += fmt.Sprintln(h.Address(n), h.Name+n.suffix)
		}
	}
	c.Write(t, "etc/hosts", names)
}

// writeLogins makes one key serve all hosts and users. The default key exchange would take most of a test's time.
func (c *Cluster) writeLogins(t testing.TB) {
	t.Helper()
	c.Write(t, ".ssh/config", "IdentityFile ~/.ssh/key\nKexAlgorithms curve25519-sha256\nHostKeyAlias bed\n")
	key := filepath.Join(c.Home, ".ssh/key")
	if out, err := command(t, "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).CombinedOutput(); err != nil {
		t.Fatalf("ssh-keygen: %v\n%s", err, out)
	}
	public, err := os.ReadFile(key + ".pub")
	check(t, err)
	c.Write(t, ".ssh/known_hosts", "bed "+string(public))
	c.Write(t, ".ssh/authorized_keys", string(public))
	c.Write(t, "sshd_config", "HostKey "+key+"\nStrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"+
		"MaxStartups 100\nSetEnv TMPDIR=/run\n")
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
