package config

import "time"

// Settings is the value of every setting in Table.
type Settings struct {
	Rank, Size                 int // -1 and 0 when no launcher has set them
	JobKey                     string
	Root                       string
	Node                       string
	Host                       string
	Net, Ports                 string
	PKey                       uint16
	ServiceLevel, TrafficClass int
	LinkTimeout                time.Duration
	Rules                      string
	Check, Reproducible        bool
	Algorithms                 string
	Serve                      []string
	ServeWithGPU               bool
	Transports                 []string
	Backings                   []string
	ShmPerRank                 int
	SingleCopy                 string
	StartTimeout               time.Duration
	StallWarning               time.Duration
	Verbose                    bool
	Stats                      bool
	Profile                    string
}

// UsualStart is the time for start-up, unless the launcher or TUTTI_START_TIMEOUT gives another.
const UsualStart = time.Minute

// UsualStall is the default of TUTTI_STALL_WARNING.
const UsualStall = time.Minute

// A Setting is one row of Table.
type Setting struct {
	Name    string
	Default string
	Help    string
	Agreed  bool // all ranks must have the same value
	// OfLauncher says that it gives a rank its place in one job. It may be secret, and is never printed or saved.
	OfLauncher bool
	parse      parser
}

// A parser stores a setting's text in its field, and returns the value in a form that ranks can compare.
type parser func(s *Settings, text string) (any, error)

// Table declares every setting. docs/settings.md is checked against it.
var Table = []Setting{
	{
		Name: "TUTTI_RANK", OfLauncher: true, Help: "This process's rank, from 0. `tutti run` sets it.",
		parse: into(func(s *Settings) *int { return &s.Rank }, number(0)),
	},
	{
		Name: "TUTTI_SIZE", OfLauncher: true, Help: "The number of ranks in the job. `tutti run` sets it.",
		parse: into(func(s *Settings) *int { return &s.Size }, number(1)),
	},
	{
		Name: "TUTTI_JOB_KEY", OfLauncher: true, Help: "The job's secret, of 16 characters or more. `tutti run` sets it.",
		parse: into(func(s *Settings) *string { return &s.JobKey }, verbatim),
	},
	{
		Name: "TUTTI_ROOT", OfLauncher: true, Help: "Where rank 0 listens for the others, as `host:port`. Ranks on one machine need none.",
		parse: into(func(s *Settings) *string { return &s.Root }, socketAddress),
	},
	{
		Name: "TUTTI_JOINED", OfLauncher: true, Help: "Set by `Init` and `tutti run`, so that a process that a rank starts does not take the rank's place.",
		parse: func(*Settings, string) (any, error) { return nil, nil },
	},
	{
		Name: "TUTTI_NODE", Help: "Ranks with different values are on different nodes, even on one machine.",
		parse: into(func(s *Settings) *string { return &s.Node }, verbatim),
	},
	{
		Name: "TUTTI_HOST", Help: "This machine's name in messages. Its network is preferred. `tutti run` sets it on each host.",
		parse: into(func(s *Settings) *string { return &s.Host }, verbatim),
	},
	{
		Name: "TUTTI_TRANSPORT", Default: "host,shm,verbs,ofi,ucx,tcp", Agreed: true,
		Help:  "What may carry messages: `host`, an MPI's own, or else `shm` inside nodes and the first of the rest that works everywhere. With `none`, collectives on one node still work.",
		parse: into(func(s *Settings) *[]string { return &s.Transports }, listOf("host", "shm", "verbs", "ofi", "ucx", "tcp", "none")),
	},
	{
		Name: "TUTTI_NET", Help: "The only interfaces, subnets or RDMA ports to use: `ib0`, `10.2.0.0/16,fd00::/64`, `mlx5_0:1`.",
		parse: into(func(s *Settings) *string { return &s.Net }, verbatim),
	},
	{
		Name: "TUTTI_PKEY", Agreed: true, Help: "The InfiniBand partition that the job must stay in: `0xa0` or `0x80a0`. Bare digits are hexadecimal too: `160` is `0x160`.",
		parse: into(func(s *Settings) *uint16 { return &s.PKey }, partition),
	},
	{
		Name: "TUTTI_SERVICE_LEVEL", Default: "0", Help: "The service level of `verbs` and `ucx`, from 0 to 15. On RoCE it is the VLAN's priority.",
		parse: into(func(s *Settings) *int { return &s.ServiceLevel }, upTo(15)),
	},
	{
		Name: "TUTTI_TRAFFIC_CLASS", Default: "0", Help: "The traffic class of `verbs` and `ucx`, from 0 to 255. On RoCE v2 it is four times the DSCP, plus the ECN bits.",
		parse: into(func(s *Settings) *int { return &s.TrafficClass }, upTo(255)),
	},
	{
		Name: "TUTTI_PORTS", Help: "The TCP ports on which ranks may listen, one each: `50000-50100`.",
		parse: into(func(s *Settings) *string { return &s.Ports }, verbatim),
	},
	{
		Name: "TUTTI_ALGORITHM", Agreed: true, Help: "Algorithms to force, ahead of any rules: `ring`, `allreduce=ring,bcast=knomial:4`.",
		parse: into(func(s *Settings) *string { return &s.Algorithms }, verbatim),
	},
	{
		Name: "TUTTI_RULES", Help: "A file of rules that choose algorithms, as `tutti tune` writes. Rank 0's copy rules the job.",
		parse: into(func(s *Settings) *string { return &s.Rules }, verbatim),
	},
	{
		Name: siteSetting, Default: usualSite, Help: "The [site's file](tuning.md#rules-for-a-whole-site) of settings, which apply below the environment.",
		parse: func(*Settings, string) (any, error) { return nil, nil },
	},
	{
		Name: "TUTTI_REPRODUCIBLE", Default: "0", Agreed: true,
		Help:  "With 1, a reduction's bits depend only on its inputs and their ranks.",
		parse: into(func(s *Settings) *bool { return &s.Reproducible }, boolean),
	},
	{
		Name: "TUTTI_CHECK", Default: "0", Agreed: true,
		Help:  "With 1, every call waits for all ranks, so a mismatch is an error in the very call that has it.",
		parse: into(func(s *Settings) *bool { return &s.Check }, boolean),
	},
	{
		Name: "TUTTI_SERVE", Default: "auto", Agreed: true,
		Help:  "Inside an MPI, what Tutti takes on: `all`, `auto` (all but [what the MPI does faster](mpi.md#what-is-served)), `none`, `node` (communicators within one node), or a list of collectives.",
		parse: into(func(s *Settings) *[]string { return &s.Serve }, words),
	},
	{
		Name: "TUTTI_SERVE_WITH_GPU", Default: "0", Agreed: true,
		Help:  "With 1, Tutti never checks whether a buffer is on a GPU. No collective may then get device memory.",
		parse: into(func(s *Settings) *bool { return &s.ServeWithGPU }, boolean),
	},
	{
		Name: "TUTTI_SHM_BACKING", Default: "memfd,posix,file", Agreed: true,
		Help:  "What to try, in order, to hold shared memory: `memfd`, `posix` (in /dev/shm) and `file` (in $TMPDIR).",
		parse: into(func(s *Settings) *[]string { return &s.Backings }, listOf("memfd", "posix", "file")),
	},
	{
		Name: "TUTTI_SHM_PER_RANK", Default: "4M", Agreed: true,
		Help:  "Shared memory for each rank, from 2M to 1G. More holds more communicators.",
		parse: into(func(s *Settings) *int { return &s.ShmPerRank }, size(2<<20, 1<<30)),
	},
	{
		Name: "TUTTI_SINGLE_COPY", Default: "auto", Agreed: true,
		Help:  "In scatter, allgather and alltoall, read large blocks straight from other processes: `on` where allowed, `auto` where also faster, or `off`.",
		parse: into(func(s *Settings) *string { return &s.SingleCopy }, oneOf("auto", "on", "off")),
	},
	{
		Name: "TUTTI_START_TIMEOUT", Help: "How long start-up waits for the other ranks: a minute, or 15 if variables name a TCP root.",
		parse: into(func(s *Settings) *time.Duration { return &s.StartTimeout }, duration),
	},
	{
		Name: "TUTTI_STALL_WARNING", Default: "60s", Help: "How long a call waits before one line says who waits for whom.",
		parse: into(func(s *Settings) *time.Duration { return &s.StallWarning }, duration),
	},
	{
		Name: "TUTTI_LINK_TIMEOUT", Default: "30s", Help: "How long another host may answer nothing before its ranks are lost.",
		parse: into(func(s *Settings) *time.Duration { return &s.LinkTimeout }, duration),
	},
	{
		Name: "TUTTI_VERBOSE", Default: "0", Help: "With 1, rank 0 says how the job is set up.",
		parse: into(func(s *Settings) *bool { return &s.Verbose }, boolean),
	},
	{
		Name: "TUTTI_STATS", Default: "0", Help: "With 1, rank 0 prints its number of calls to each collective at the end.",
		parse: into(func(s *Settings) *bool { return &s.Stats }, boolean),
	},
	{
		Name: "TUTTI_PROFILE", Agreed: true, Help: "A file, to which rank 0 writes a [profile](profiling.md) of all ranks at the end.",
		parse: into(func(s *Settings) *string { return &s.Profile }, verbatim),
	},
}
