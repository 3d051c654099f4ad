package engine

// Hosts returns the name of each of the communicator's nodes.
func (c *Comm) Hosts() (names []string) {
	for _, node := range c.Nodes() {
		names = append(names, c.process.Stalls.HostOf(c.JobRank(node.At(0))))
	}
	return names
}

// DescribeTransport says what carries the communicator's data farthest. On the job's rank 0 it names the device too.
func (c *Comm) DescribeTransport() string {
	switch {
	case !c.SpansNodes():
		return "shared memory"
	case c.process.Network == nil:
		return "the host's messages"
	}
	return c.process.Network.Description
}
