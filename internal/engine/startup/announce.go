package startup

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tutti/tutti/internal/config"
	"github.com/tutti/tutti/internal/engine/process"
	"github.com/tutti/tutti/internal/kernel"
)

// announce prints what rank 0 has to say at the start.
func (s *starter) announce(modexBytes int) {
	if s.Rank != 0 {
		return
	}
	for _, text := range s.Settings.Warnings {
		s.Say(process.Warning, "%s", text)
	}
	loudness := process.Detail
	if s.Settings.Verbose {
		loudness = process.Fact
	}
	facts := []string{
		fmt.Sprintf("%d ranks on %s", s.Size, s.describeNodes()),
		"started by " + cmp.Or(s.StartedBy, "the program itself"),
		"transport " + s.describeTransport(),
		fmt.Sprintf("modex entries=%d bytes=%d", len(s.Hosts), modexBytes),
		fmt.Sprintf("%s segment of %s", s.Node.Segment.Backing(), config.FormatSize(s.Node.Segment.Size())),
		kernel.Level() + " kernels",
		"single copy " + map[bool]string{true: "on", false: "off"}[s.Node.SingleCopy],
	}
	if s.Node.Policy.Crowded {
		facts = append(facts, "more ranks than CPUs")
	}
	s.Say(loudness, "%s", strings.Join(facts, ", "))
}

func (s *starter) describeNodes() string {
	const named = 4
	switch n := len(s.Hosts); {
	case n == 1:
		return s.Hosts[0]
	case n > named:
		return fmt.Sprintf("%d nodes (%s and more)", n, strings.Join(s.Hosts[:named], " "))
	}
	return fmt.Sprintf("%d nodes (%s)", len(s.Hosts), strings.Join(s.Hosts, " "))
}

func (s *starter) describeTransport() string {
	used := slices.DeleteFunc([]string{"host", "shm"}, func(name string) bool { return !s.Uses(name) })
	if s.Network != nil {
		used = append(used, s.Network.Description)
	}
	return cmp.Or(strings.Join(used, " and "), "none")
}
