package launch

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
)

// These variables are all that a rank is told about its job.
const (
	// RankVar is set in every process that [Run] starts.
	RankVar = "TUTTI_RANK"
	sizeVar = "TUTTI_SIZE"
	keyVar  = "TUTTI_JOB_KEY"
	nodeVar = "TUTTI_NODE"
	hostVar = "TUTTI_HOST"
	rootVar = "TUTTI_ROOT"
)

// ofTheLogin matches the variables that describe a machine, an account or a session, and would mislead on another host.
var ofTheLogin = regexp.MustCompile(`^(HOME|USER|LOGNAME|SHELL|MAIL|HOST|HOSTNAME|TMPDIR|DISPLAY|XAUTHORITY|KRB5CCNAME|` +
	`XDG_RUNTIME_DIR|(XDG_SESSION|SSH|DBUS)_\w+)=`)

// reserved lists the variables that only the launcher may set.
func (job Job) reserved(pl placement) []string {
	names := []string{RankVar, sizeVar, keyVar, rootVar}
	if job.Nodes > 0 {
		return append(names, nodeVar)
	}
	if pl.hosts != nil {
		return append(names, nodeVar, hostVar)
	}
	return names
}

// environment returns the variables to lay over those that a host has of its own. Of two with one name, the later counts.
func (job Job) environment(pl placement) ([]string, error) {
	var env []string
	if !pl.allocated { // srun brings them, and knows which differ between nodes
		env = slices.DeleteFunc(os.Environ(), ofTheLogin.MatchString)
	}
	reserved := job.reserved(pl)
	for _, entry := range job.Export {
		name, _, hasValue := strings.Cut(entry, "=")
		value, isSet := os.LookupEnv(name)
		switch {
		case name == "":
			return nil, errors.New("-x has no variable name; write -x NAME or -x NAME=value")
		case slices.Contains(reserved, name):
			return nil, fmt.Errorf("-x %s: the launcher sets this variable itself; leave it out", name)
		case hasValue:
			env = append(env, entry)
		case isSet:
			env = append(env, name+"="+value)
		default:
			return nil, fmt.Errorf("-x %s: no such variable; export it, or write -x %[1]s=value", name)
		}
	}
	return append(env, reserved...), nil
}

// overlay applies changes to env in order: NAME=value sets, and NAME unsets. Programs differ on which of two entries
// counts, so it leaves no name in twice.
func overlay(env, changes []string) []string {
	var result []string
	seen := map[string]bool{}
	for _, entry := range slices.Backward(slices.Concat(env, changes)) {
		name, _, hasValue := strings.Cut(entry, "=")
		if hasValue && !seen[name] {
			result = append(result, entry)
		}
		seen[name] = true
	}
	slices.Reverse(result)
	return result
}
