package rdma

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A PKey names an InfiniBand partition in its low 15 bits. The top bit is set for a full member.
type PKey uint16

const (
	fullMember       PKey = 0x8000
	defaultPartition PKey = 0x7fff
)

// Partition returns the key without the membership bit. It is 0 for none.
func (k PKey) Partition() PKey { return k &^ fullMember }

// Full reports whether the key is that of a full member. Two limited members cannot talk.
func (k PKey) Full() bool { return k&fullMember != 0 }

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// A Table is a port's keys. Their indices differ from host to host.
type Table []PKey

// Index returns the place of a partition's key, that of a full member if there are both, or -1.
func (t Table) Index(key PKey) int {
	if i := slices.Index(t, key|fullMember); i >= 0 {
		return i
	}
	return slices.Index(t, key.Partition())
}

func (t Table) String() string {
	var keys []string
	for _, key := range t {
		switch {
		case key.Partition() == 0:
		case key.Full():
			keys = append(keys, key.String())
		default:
			keys = append(keys, key.String()+" (limited)")
		}
	}
	return cmp.Or(strings.Join(keys, ", "), "no keys")
}

// A Membership is the key with which a port sends.
type Membership struct {
	Host, Port string
	Table      Table
	Index      int
}

func (m Membership) key() PKey {
	if uint(m.Index) >= uint(len(m.Table)) {
		return defaultPartition | fullMember // some Ethernet devices have no table
	}
	return m.Table[m.Index]
}

func (m Membership) String() string { return fmt.Sprintf("%s on %s has %v", m.Port, m.Host, m.Table) }

// Limited reports whether the port can talk only to full members.
func (m Membership) Limited() bool { return !m.key().Full() }

// Meets returns an error if the two ports would drop each other's packets, as they do in silence.
func (m Membership) Meets(other Membership) error {
	switch a, b := m.key(), other.key(); {
	case a.Partition() != b.Partition():
		return fmt.Errorf("%s is in partition %v and %s in %v (%v; %v); set TUTTI_PKEY to one that both have",
			m.Host, a.Partition(), other.Host, b.Partition(), m, other)
	case !a.Full() && !b.Full():
		return fmt.Errorf("%s and %s are both limited members of partition %v, which cannot talk to each other (%v; %v); "+
			"have the subnet manager make them full members, or name another partition in TUTTI_PKEY", m.Host, other.Host, a, m, other)
	}
	return nil
}
