package slurm

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// firstSpecialStep is the least id of what is not a step of srun, such as a batch script or salloc's shell.
const firstSpecialStep = 0xfffffff0

// InStep reports whether this process is, or descends from, a task of srun.
//
// The variables cannot tell by themselves: a batch job that was submitted from a step inherits that step's. But the tasks
// of a step are children of its own daemon, and so never descend from the script that started it.
func InStep() bool {
	step, err := strconv.ParseUint(os.Getenv("SLURM_STEP_ID"), 10, 32)
	if err != nil || step >= firstSpecialStep {
		return false
	}
	// The daemon's title decides. Where /proc hides root's processes, a shell that runs Slurm's copy of the script does.
	script, inScript := regexp.MustCompile(`/job0*`+regexp.QuoteMeta(os.Getenv("SLURM_JOB_ID"))+`/slurm_script`), false
	for pid := os.Getpid(); pid > 0; pid = Parent(pid) {
		command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)) // one that cannot be read says nothing
		switch {
		case strings.HasPrefix(string(command), "slurmstepd: "):
			return !strings.Contains(string(command), ".batch")
		case script.Match(command):
			inScript = true
		}
	}
	return !inScript
}

// Parent returns the id of a process's parent, or 0, which is no process, if it cannot tell.
func Parent(pid int) (parent int) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "\nPPid:")
	_, _ = fmt.Sscan(rest, &parent)
	return parent
}
