package testbed

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

// slurmConfig takes the home directory and the nodes. They claim more CPUs than there are, so that jobs run side by
// side. A requeued job waits until its credential has expired.
const slurmConfig = `ClusterName=bed
SlurmctldHost=head
AuthInfo=socket=%[1]s/munge.socket,cred_expire=5
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
TmpFS=/run
SlurmctldLogFile=/run/slurm.log
SlurmdLogFile=/run/slurm.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MailProg=/bin/true
MpiDefault=none
KillWait=1
NodeName=%[2]s CPUs=64
PartitionName=all Nodes=ALL Default=YES
`

// StartSlurm makes the head a Slurm controller and the hosts its nodes, and returns when they are ready for jobs.
func (c *Cluster) StartSlurm(t testing.TB) {
	t.Helper()
	Programs(t, "munged", "slurmctld", "slurmd", "srun")
	c.Write(t, "slurm.conf", fmt.Sprintf(slurmConfig, c.Home, c.Names(Ethernet)))
	c.Write(t, "cgroup.conf", "CgroupPlugin=cgroup/v1\n") // which, unused, needs none: the hosts hide the machine's
	c.Write(t, "munge.key", rand.Text()+rand.Text())
	c.Head.Do(t, `chmod 600 munge.key && mkdir /run/slurmctld &&
		munged --force --socket ~/munge.socket --key-file ~/munge.key --pid-file /run/munge.pid --log-file /run/munge.log --seed-file /run/munge.seed &&
		slurmctld && until grep -q 'Running as primary' /run/slurm.log; do sleep 0.02; done`)
	for _, h := range c.Hosts {
		h.Do(t, "mkdir /run/slurmd && slurmd || { cat /run/slurm.log; false; }")
	}
	await(t, func() error {
		if states := c.Head.Do(t, "sinfo --noheader --format=%t"); strings.TrimSpace(states) != "idle" {
			return fmt.Errorf("the nodes are %s\n%s", states, c.Hosts[0].Do(t, "cat /run/slurm.log"))
		}
		return nil
	})
}
