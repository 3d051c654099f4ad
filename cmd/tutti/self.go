package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/tutti/tutti/cmd/tutti/internal/launch"
	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/launcher"
)

// isRank reports whether a launcher started this process. Settings that do not load are for the rank to report.
func isRank() bool {
	settings, err := config.Load(os.Environ(), nil)
	if err != nil {
		return os.Getenv(launch.RankVar) != ""
	}
	return launcher.Name(&settings.Settings) != ""
}

// ofSelf completes and checks a job whose ranks run this same command line. Unless the flags or the hosts say
// otherwise, it has the usual number of them.
func ofSelf(job launch.Job, usual int) (launch.Job, error) {
	self, err := os.Executable()
	if err != nil {
		return job, &exitError{statusFailed, fmt.Errorf("cannot find this program to start its ranks: %w", err)}
	}
	job.Command, job.Explains = append([]string{self}, os.Args[1:]...), true
	hosts, err := job.Hosts()
	if errors.Is(err, launch.ErrNoRanks) {
		job.Ranks = max(usual, job.Nodes)
		hosts, err = job.Hosts()
	}
	job.Ranks = len(hosts)
	return job, err
}
