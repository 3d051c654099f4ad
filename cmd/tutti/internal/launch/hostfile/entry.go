package hostfile

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tutti/tutti/internal/launcher/slurm"
)

// An entry is one mention of a host:
//
//	[user@]name[:slots] [slots] [key=value ...]
//
// The name may stand for several, as Slurm writes them: cn[01-04,7].
type entry struct {
	name, user      string   // the name is cut short, for messages
	hosts           []string // what the name stands for
	slots, maxSlots int
}

// unsaid stands for a count that an entry does not give.
const unsaid = -1

const slotBits = 20

var (
	spacedSign  = regexp.MustCompile(`[\s\pZ]*([=@])[\s\pZ]*`)
	spacedCount = regexp.MustCompile(`^([^:]*?)[\s\pZ]*:[\s\pZ]*`)
	hostForm    = regexp.MustCompile(`^\w[\w.-]*$`)
	userForm    = regexp.MustCompile(`^\w[\w.@-]*$`)
	ranges      = regexp.MustCompile(`\[[^\[\]]*\]`)
	digits      = regexp.MustCompile(`^[-+]?[\d.]+$`)
)

// fits bounds the length itself: a counted repeat takes a millisecond to compile, at every start of the command.
func fits(form *regexp.Regexp, name string) bool {
	const longestName = 253
	return len(name) <= longestName && form.MatchString(name)
}

// parseEntry takes text that is not blank.
func parseEntry(text string) (entry, error) {
	words := strings.Fields(spacedCount.ReplaceAllString(spacedSign.ReplaceAllString(text, "$1"), "$1:"))
	e := entry{slots: unsaid, maxSlots: unsaid}
	if err := e.setHost(words[0]); err != nil {
		return e, err
	}
	for _, word := range words[1:] {
		if err := e.set(word); err != nil {
			return e, err
		}
	}
	if e.slots == unsaid {
		e.slots = e.maxSlots
	}
	if e.maxSlots != unsaid && e.slots > e.maxSlots {
		return e, fmt.Errorf("%s has %d slots, but max_slots is %d; change one of them", e.name, e.slots, e.maxSlots)
	}
	return e, nil
}

func (e *entry) setHost(word string) error {
	if at := strings.LastIndexByte(word, '@'); at >= 0 {
		if err := e.setUser(word[:at]); err != nil {
			return err
		}
		word = word[at+1:]
	}
	name, count, counted := word, "", false
	if colon := strings.LastIndexByte(word, ':'); colon > strings.LastIndexByte(word, ']') && !isAddress(word) {
		name, count, counted = word[:colon], word[colon+1:], true
	}
	if inner, ok := strings.CutPrefix(name, "["); ok && strings.HasSuffix(inner, "]") && isAddress(inner[:len(inner)-1]) {
		name = inner[:len(inner)-1]
	}
	e.hosts = []string{name}
	if strings.Contains(name, "[") && isHost(ranges.ReplaceAllString(name, "0")) { // which bounds the names' length
		var err error
		if e.hosts, err = slurm.Hosts(name); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(e.hosts, func(host string) bool { return !isHost(host) }) {
		return fmt.Errorf("%.80q is not a host's name or address; write one such as cn1, cn1:4, cn[1-8] or [fd00::1]:4", word)
	}
	if e.name = fmt.Sprintf("%.60s", name); counted {
		return e.setCount(&e.slots, count)
	}
	return nil
}

func isHost(name string) bool {
	return isAddress(name) || fits(hostForm, name) && !digits.MatchString(name)
}

func isAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && (address.Zone() == "" || fits(hostForm, address.Zone()))
}

func (e *entry) set(word string) error {
	key, value, paired := strings.Cut(word, "=")
	switch {
	case !paired && digits.MatchString(word):
		return e.setCount(&e.slots, word)
	case !paired:
		return fmt.Errorf("%.80q after %s is neither a count nor slots=N; part hosts by commas or lines, and start comments with #",
			word, e.name)
	}
	switch strings.ReplaceAll(strings.ToLower(key), "-", "_") {
	case "slots", "slot", "cpu", "cpus", "count":
		return e.setCount(&e.slots, value)
	case "max_slots", "slots_max", "maxslots":
		return e.setCount(&e.maxSlots, value)
	case "user", "username", "user_name":
		return e.setUser(value)
	case "port":
		return fmt.Errorf("%s cannot be given a port here; set it in ~/.ssh/config, or with --ssh 'ssh -p N'", e.name)
	case "ifhn":
		return fmt.Errorf("%s cannot be given an ifhn; list the host by that name, or set TUTTI_NET", e.name)
	}
	return fmt.Errorf("%s has the unknown setting %.80q; use slots, max_slots or user", e.name, key)
}

func (e *entry) setCount(count *int, text string) error {
	n, err := strconv.ParseUint(text, 10, slotBits)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%.20s slots for %s are over the limit of %d; give the number of its cores", text, e.name, 1<<slotBits-1)
	case err != nil:
		return fmt.Errorf("%.80q is not a number of slots for %s; write a whole number, such as 4", text, e.name)
	case *count != unsaid && *count != int(n):
		return fmt.Errorf("%s has both %d and %d slots; keep one count", e.name, *count, n)
	}
	*count = int(n)
	return nil
}

func (e *entry) setUser(name string) error {
	switch {
	case !fits(userForm, name):
		return fmt.Errorf("%.80q is not a user's name; write one such as alice@cn1", name)
	case e.user != "" && e.user != name:
		return fmt.Errorf("%s is listed for both %.30s and %.30s; a host has one user", e.name, e.user, name)
	}
	e.user = name
	return nil
}
