package report

import (
	"cmp"
	"fmt"
	"math"
	"strconv"

	"github.com/tutti/tutti/cmd/tutti/internal/compare/results"
	"github.com/tutti/tutti/internal/engine/profile"
)

func printable(text string) string { return results.Printable(text) }

// clip keeps a user's long name from pushing all else off the screen.
func clip(text string) string { return clipTo(text, 48) }

func clipTo(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// duration has three digits, or whole seconds.
func duration(seconds float64) string {
	size := math.Abs(seconds)
	switch {
	case size < 1e-9:
		return "0"
	case size < 999.5e-6:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	case size < 999.5e-3:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	case size < 999.5:
		return fmt.Sprintf("%.3g s", seconds)
	}
	return fmt.Sprintf("%.0f s", seconds)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func number(n float64) string { return strconv.FormatFloat(math.Round(n*100)/100, 'f', -1, 64) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func className(class profile.Class) string {
	names := map[profile.Class]string{profile.PointToPoint: "point-to-point", profile.OneSided: "one-sided", profile.IO: "I/O"}
	return cmp.Or(names[class], string(class))
}

func (s *Summary) heading() string {
	text := fmt.Sprintf("%s on %s for %s", cmp.Or(clip(s.Program), "A program"), count(s.Ranks, "rank"), duration(s.Seconds))
	if s.Library != "" {
		text += ", with " + clip(s.Library)
	}
	return text + " (" + s.File + ")"
}

func (l Late) String() string { return fmt.Sprintf("rank %d on %s", l.Rank, clip(l.Host)) }

// waitingLine is empty unless waiting is worth naming.
func (s *Summary) waitingLine() string {
	if s.Waiting.Share < notableInRun {
		return ""
	}
	text := fmt.Sprintf("Waiting for late ranks took %s, %s of the run", duration(s.Waiting.Seconds), percent(s.Waiting.Share))
	if len(s.Late) == 0 {
		return text + "; no rank stands out."
	}
	return text + "."
}

func (s *Summary) lateLines() []string {
	const most = 3
	list := []string{s.waitingLine()}
	for _, l := range top(s.Late, most) {
		list = append(list, fmt.Sprintf("  %v caused %s of it (%s)", l, percent(l.Share), duration(l.Seconds)))
	}
	if left := len(s.Late) - most; left > 0 {
		list = append(list, fmt.Sprintf("  and %s", count(left, "more late rank")))
	}
	return list
}

func (s *Summary) verdict() string {
	if s.SavesAtMost.Seconds == 0 {
		return "Tutti would save nothing more: it ran every collective that it makes faster."
	}
	return fmt.Sprintf("Tutti would save at most %s, %s of the run: the host's time moving data in calls that Tutti could serve.",
		duration(s.SavesAtMost.Seconds), percent(s.SavesAtMost.Share))
}

func (s *Summary) caveats() (list []string) {
	if s.OnlyCollectives {
		list = append(list, "Only collectives were seen, so all other calls count as computing.")
	}
	if s.Sampled {
		list = append(list, "Calls were sampled, so the split into waiting and moving is an estimate.")
	}
	var sum float64
	for _, class := range s.Classes {
		sum += class.Share
	}
	if sum > rounding {
		list = append(list, "Threads made calls at the same time, so the classes add up to more than the run.")
	}
	return list
}

// remarks is the little that a comparison says of each run by itself.
func (s *Summary) remarks() []string {
	if len(s.Late) == 0 {
		return s.caveats()
	}
	l := s.Late[0]
	return append([]string{fmt.Sprintf("Others waited most for %v: %s, %s of the run.", l, duration(l.Seconds), percent(share(l.Seconds, s.Seconds)))}, s.caveats()...)
}

func (c *Comparison) verdict() string {
	if c.Run.Saved < 0 {
		return fmt.Sprintf("The second run took %s longer, %s of the first.", duration(-c.Run.Saved), percent(share(-c.Run.Saved, c.Run.Before)))
	}
	return fmt.Sprintf("The second run saved %s, %s of the first.", duration(c.Run.Saved), percent(share(c.Run.Saved, c.Run.Before)))
}
