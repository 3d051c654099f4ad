package test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tutti/tutti"
	"github.com/tutti/tutti/internal/testbed"
)

// A fabricJob makes jobs whose ranks are nodes of their own, on one fabric.
type fabricJob struct{ testbed.Fabric }

func (f fabricJob) of(size int, main rankFunc, before ...func(rank int) error) job {
	return job{
		size: size, main: main, env: []string{"TUTTI_TRANSPORT=shm," + f.Transport, "TUTTI_VERBOSE=1"},
		before: func(rank int) error {
			err := os.Setenv("TUTTI_NODE", strconv.Itoa(rank))
			for _, more := range before {
				err = errors.Join(err, more(rank))
			}
			return err
		},
	}
}

// Blocks of so many elements move as bulk on every fabric, and are quick under emulation.
const bulk = 20_011

func TestOnFabrics(t *testing.T) {
	testbed.OnFabrics(t, func(t *testing.T, on testbed.Fabric) {
		f := fabricJob{on}
		t.Run("CollectivesFrom0To64MiB", f.collectives)
		t.Run("FreedAndReusedBuffersArriveRight", f.reuse)
		t.Run("KilledPeerIsAnError", f.killed)
		t.Run("StoppedPeerIsNotLost", f.stopped)
		t.Run("FreedAndReusedSharedBuffersArriveRight", f.reuseAllocated)
		t.Run("CloseGivesUpOnAStoppedPeer", f.closeGivesUp)
		t.Run("FailureToStartOnOneRankMovesAllToTheNextTransport", f.fallBack)
		switch on.Name {
		case "rxe":
			t.Run("CgroupLimitIsAnError", cgroupLimit)
			t.Run("IsChosenUnasked", f.unasked)
			t.Run("CopesWithLittleLockedMemory", f.littleLockedMemory)
			t.Run("MissingPartitionIsAnError", f.missingPartition)
			cableTwoDevices(t)
			t.Run("TwoDevicesBothCarryAJob", f.twoDevices)
			t.Run("DeviceWithoutItsFileIsPassedOver", f.missingFile)
		case "ofi_tcp", "ofi2_tcp", "ucx_tcp":
			t.Run("OneThatCarriesNothingIsGivenUp", f.carriesNothing)
			for round := range 6 {
				t.Run(fmt.Sprint("DeathInBulkLeavesTheSurvivorsTogether", round), f.survivorsStayTogether)
			}
		case "ucx_shm":
			t.Run("IsNotChosenUnasked", f.sharedMemoryUnasked)
		case "psm3":
			t.Run("SitesKeyPrevails", f.sitesKey)
		}
	})
}

func (f fabricJob) collectives(t *testing.T) {
	huge := func(ctx context.Context, world *tutti.Comm) error {
		pair, err := world.Split(ctx, world.Rank()/2, 0)
		if err != nil || pair.Size() == 1 {
			return errors.Join(err, pair.Close())
		}
		buf := fill(make([]int, 64<<20/8), pair.Rank())
		return errors.Join(tutti.Allreduce(ctx, pair, buf, buf, tutti.Sum),
			verify("allreduce", buf, func(i int) int { return inputSum(2, i) }), pair.Close())
	}
	// Some libraries take over the handler of SIGSEGV.
	panics := func(context.Context, *tutti.Comm) (err error) {
		defer func() { _, err = recover().(error), nil }()
		return fmt.Errorf("read %d", *nowhere)
	}
	log := f.of(3, inTurn(collectives(0), collectives(1), collectives(1021), collectives(2500), collectives(bulk),
		shift(1), shift(bulk), huge, panics)).run(t)
	wantWords(t, log, "transport shm and "+f.Transport+" on ")
}

var nowhere *int

// A cached registration would go on meaning the pages that the address had before.
func (f fabricJob) reuse(t *testing.T) {
	const n = 1 << 15
	f.of(2, func(ctx context.Context, c *tutti.Comm) error {
		mapped, err := unix.Mmap(-1, 0, 8*n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
		for round := 0; round < 6 && err == nil; round++ {
			for _, buf := range [][]int{make([]int, n), unsafe.Slice((*int)(unsafe.Pointer(&mapped[0])), n)} {
				if root := round / 3; c.Rank() == root {
					fill(buf, round)
				}
				err = errors.Join(err, tutti.Bcast(ctx, c, buf, round/3), verify("bcast", buf, func(i int) int { return input(round, i) }))
			}
			debug.FreeOSMemory()
			err = errors.Join(err, unix.Madvise(mapped, unix.MADV_DONTNEED))
		}
		return err
	}).run(t)
}

// These are registered once, and a new one is likely to get the address of the last.
func (f fabricJob) reuseAllocated(t *testing.T) {
	f.of(2, func(ctx context.Context, c *tutti.Comm) error {
		for round := range 4 {
			buf, err := tutti.Alloc[int](c, bulk)
			if root := round / 2; err == nil {
				err = errors.Join(tutti.Bcast(ctx, c, fill(buf, round+c.Rank()), root),
					verify("bcast", buf, func(i int) int { return input(round+root, i) }), tutti.Free(c, buf))
			}
			if err != nil {
				return err
			}
		}
		return nil
	}).run(t)
}

func (f fabricJob) closeGivesUp(t *testing.T) {
	j := f.of(2, inTurn(barrier, func(context.Context, *tutti.Comm) error {
		ready()
		return stayBusy()
	}))
	j.env = append(j.env, "TUTTI_LINK_TIMEOUT=1s")
	ranks := j.start(t)
	awaitReady(t, ranks...)
	testbed.Stop(t, ranks[1].cmd.Process)
	ranks[0].release()
	ranks[0].exits(t, 3*promptly, 1, "rank 1 on ", "has taken nothing for 2s")
}

// Only the ports of Tutti's own TCP are open.
func (f fabricJob) carriesNothing(t *testing.T) {
	if !isRank() {
		testbed.Programs(t, "nft")
		command(t, "nft", "add table inet wall; add chain inet wall in { type filter hook input priority 0; }; "+
			"add rule inet wall in tcp flags & (syn|ack) == syn tcp dport != 20000-20100 drop")
		defer command(t, "nft", "delete table inet wall")
	}
	j := f.of(2, collectives(1))
	j.env = []string{"TUTTI_TRANSPORT=shm," + f.Transport + ",tcp", "TUTTI_PORTS=20000-20100", "TUTTI_LINK_TIMEOUT=1s"}
	ranks := j.start(t)
	ranks[0].exits(t, 2*promptly, 0, "using tcp, because "+f.Transport+" carries nothing on ")
	succeed(t, ranks[1])
}

func command(t *testing.T, words ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", words, err, out)
	}
}

func (f fabricJob) killed(t *testing.T) {
	const victim = 2
	ranks := f.of(3, func(ctx context.Context, world *tutti.Comm) error {
		err := collectives(1)(ctx, world)
		for ready(); err == nil; {
			err = collectives(bulk)(ctx, world)
		}
		return blames(err, tutti.ErrLost, victim)
	}).start(t)
	awaitReady(t, ranks...)
	ranks[victim].kill()
	for _, survivor := range ranks[:victim] {
		survivor.exits(t, 3*promptly, 0)
	}
}

// A rank that dies in UCX's shared memory can block its peers' queues, so the data must go by the network.
func (f fabricJob) sharedMemoryUnasked(t *testing.T) {
	const n = 1 << 20
	carried := func() (bytes int) {
		table, _ := os.ReadFile("/proc/net/dev") // without it, the count stays too low
		_, line, _ := strings.Cut(string(table), " lo:")
		_, _ = fmt.Sscan(line, &bytes)
		return bytes
	}
	f.of(2, func(ctx context.Context, world *tutti.Comm) error {
		before := carried()
		if err := inTurn(barrier, shift(n), barrier)(ctx, world); err != nil {
			return err
		}
		if bytes := carried() - before; bytes < 8*n {
			return fmt.Errorf("the network has carried %d bytes of %d", bytes, 8*n)
		}
		return nil
	}, func(int) error { return os.Unsetenv("UCX_TLS") }).run(t)
}

// The library may report the death before the control transport does, with a send to the dead rank still in its hands.
func (f fabricJob) survivorsStayTogether(t *testing.T) {
	const size, victim, n = 4, 3, 300_000
	ranks := f.of(size, func(ctx context.Context, world *tutti.Comm) error {
		err := collectives(1)(ctx, world)
		for ready(); err == nil; {
			var requests []*tutti.Request
			for peer := range size {
				requests = append(requests, tutti.Irecv(world, make([]int, n), peer, 0), tutti.Isend(world, make([]int, n), peer, 0))
			}
			err = tutti.WaitAll(ctx, requests...)
		}
		rest, err := world.Shrink(ctx)
		if err == nil && rest.Size() != size-1 {
			err = fmt.Errorf("%d ranks are left", rest.Size())
		}
		return errors.Join(err, rest.Close())
	}).start(t)
	awaitReady(t, ranks...)
	time.Sleep(100 * time.Millisecond)
	ranks[victim].kill()
	for _, survivor := range ranks[:victim] {
		survivor.exits(t, 3*promptly, 0)
	}
}

func (f fabricJob) stopped(t *testing.T) {
	j := f.of(2, inTurn(barrier, func(ctx context.Context, world *tutti.Comm) error {
		if ready(); world.Rank() == 1 {
			return errors.Join(stayBusy(), collectives(bulk)(ctx, world))
		}
		return collectives(bulk)(ctx, world)
	}))
	j.env = append(j.env, "TUTTI_LINK_TIMEOUT=1s")
	ranks := j.start(t)
	awaitReady(t, ranks...)
	testbed.Stop(t, ranks[1].cmd.Process)
	ranks[1].release()
	time.Sleep(1500 * time.Millisecond)
	check(t, ranks[1].cmd.Process.Signal(syscall.SIGCONT))
	succeed(t, ranks...)
}

// A fabric library failed to start under one launcher, and killed the job.
func (f fabricJob) fallBack(t *testing.T) {
	spoiler := map[string][2]string{"verbs": {"TUTTI_NET", "lo"}, "ofi": {"FI_PROVIDER", "nonesuch"}, "ucx": {"UCX_TLS", "nonesuch"}}[f.Transport]
	j := f.of(3, collectives(1), func(rank int) error {
		if rank != 1 {
			return nil
		}
		return os.Setenv(spoiler[0], spoiler[1]) //nolint:usetesting // this runs in the rank
	})
	j.env = []string{"TUTTI_TRANSPORT=" + f.Transport + ",tcp"}
	log := j.run(t)
	if wantWords(t, log, "using tcp, because "+f.Transport+" cannot start on ", "(rank 1): "); strings.Count(log, "\n") != 1 {
		t.Errorf("there should be one line:\n%s", log)
	}
}

func (f fabricJob) unasked(t *testing.T) {
	j := f.of(2, barrier)
	j.env = []string{"TUTTI_VERBOSE=1", "TUTTI_PKEY=0x7fff"}
	wantWords(t, j.run(t), "verbs on rxe0:1 (RoCE, GID 1, P_Key 0xffff at index 0)")
}

// Rank 0 can neither lend bulk nor fetch it.
func (f fabricJob) littleLockedMemory(t *testing.T) {
	j := f.of(2, collectives(bulk), func(rank int) error {
		limit := []uint64{64 << 10, 8 << 20}[rank]
		err := unix.Setrlimit(unix.RLIMIT_MEMLOCK, &unix.Rlimit{Cur: limit, Max: limit})
		if err == nil && unix.Mlock(make([]byte, 2*limit)) == nil {
			return errors.New("the limit does not bind this rank")
		}
		return err
	})
	// Root must lose its exemption before a rank starts. A process that changes its user has other credentials in
	// each thread, and the kernel then takes requests only from the thread that opened the device.
	j.each = func(int) {
		runtime.LockOSThread() // for good, so that the thread ends with the subtest
		check(t, unix.Prctl(unix.PR_CAPBSET_DROP, unix.CAP_IPC_LOCK, 0, 0, 0))
	}
	j.run(t)
}

func (f fabricJob) missingPartition(t *testing.T) {
	j := f.of(2, barrier)
	j.env = []string{"TUTTI_PKEY=0xa0", "TUTTI_HOST=cn1"}
	for _, rank := range j.start(t) {
		rank.exits(t, 3*promptly, 1, "cn1 is not in partition 0x00a0: rxe0:1 has 0xffff")
	}
}

func (f fabricJob) sitesKey(t *testing.T) {
	j := f.of(2, collectives(1))
	j.env = append(j.env, "FI_PSM3_UUID=01234567-89ab-cdef-0123-456789abcdef")
	wantWords(t, j.run(t), "keyed by FI_PSM3_UUID")
}
