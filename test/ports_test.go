package test

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

// addSecondDevice gives the guest rxe1.
func addSecondDevice(t *testing.T) {
	if !isRank() {
		command(t, "sh", "-ec", `PATH=$PATH:/usr/sbin:/sbin
			ip link add dummy1 type dummy; ip link set dummy1 up; ip address add 10.9.1.1/24 dev dummy1
			rdma link add rxe1 type rxe netdev dummy1`)
	}
}

func (f fabricJob) twoDevices(t *testing.T) {
	j := f.of(4, collectives(bulk), onNodes(2))
	if log := j.run(t); strings.Contains(log, "because") || !strings.Contains(log, "one of 2 ports") {
		t.Error(log)
	}
	for _, device := range []string{"rxe0", "rxe1"} {
		text, err := os.ReadFile("/sys/class/infiniband/" + device + "/ports/1/hw_counters/sent_pkts")
		check(t, err)
		// The device has at most 4 KiB in a packet.
		if packets, _ := strconv.Atoi(strings.TrimSpace(string(text))); packets < 8*bulk/4096 {
			t.Errorf("%s has sent %s packets", device, text)
		}
	}
}

func (f fabricJob) missingFile(t *testing.T) {
	if !isRank() {
		check(t, os.Remove("/dev/infiniband/uverbs0"))
	}
	wantWords(t, f.of(2, collectives(1)).run(t), "verbs on rxe1:1")
}
