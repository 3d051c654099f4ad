package test

import (
	"os"
	"strconv"
	"strings"
	"testing"
)

// cableTwoDevices replaces the guest's device by two, at the ends of a cable.
func cableTwoDevices(t *testing.T) {
	if !isRank() {
		command(t, "sh", "-ec", `rdma link delete rxe0; ip link delete dummy0; ip link add veth0 type veth peer name veth1
			echo 1 >/proc/sys/net/ipv4/conf/all/accept_local
			for i in 0 1; do
				ip address add 10.9.0.$((i + 1))/24 dev veth$i; ip link set veth$i up
			done
			for i in 0 1; do rdma link add rxe$i type rxe netdev veth$i; done`)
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
