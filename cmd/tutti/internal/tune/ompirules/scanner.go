package ompirules

import (
	"fmt"
	"strconv"
	"strings"
)

// A scanner reads a file as Open MPI does, as a stream of C integers. After an error it gives zeros.
type scanner struct {
	path  string
	words []word
	line  int // of the last word taken
	err   error
}

type word struct {
	text string
	line int
}

func newScanner(path, text string) *scanner {
	s := &scanner{path: path, line: 1}
	for i, line := range strings.Split(strings.ToLower(text), "\n") {
		line, _, _ = strings.Cut(line, "#")
		for _, text := range strings.Fields(line) {
			s.words = append(s.words, word{text, i + 1})
		}
	}
	return s
}

func (s *scanner) origin() string { return fmt.Sprint(s.path, ":", s.line) }

func (s *scanner) fail(format string, args ...any) {
	if s.err == nil {
		s.err = fmt.Errorf("%s: %s", s.origin(), fmt.Sprintf(format, args...))
	}
}

func (s *scanner) take() string {
	w := s.words[0]
	s.words, s.line = s.words[1:], w.line
	return w.text
}

// number refuses the words that Open MPI would skip or cut short: it reads 64K as 64.
func (s *scanner) number(what string) int {
	if len(s.words) == 0 {
		s.fail("the file ends before %s; check the counts above", what)
	}
	if s.err != nil {
		return 0
	}
	text := s.take()
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil || n < 0 || strings.ContainsAny(text, "_o") || strings.Contains(text, "0b") && !strings.Contains(text, "0x") {
		s.fail("%.40q is not %s; write a whole number as in C, and put # before a comment", text, what)
		return 0
	}
	return int(n)
}

// version takes the line that may open the file.
func (s *scanner) version() int {
	if len(s.words) == 0 {
		return 1
	}
	switch first := s.words[0].text; {
	case first == "rule-file-version-1" || first == "rule-file-version-2":
		return int(s.take()[len(first)-1] - '0')
	case strings.HasPrefix(first, "rule-file-version-"):
		s.fail("%.40q is a version that Tutti does not know; it reads 1 and 2", s.take())
	case first[0] == '{':
		s.fail("this is JSON, which Tutti does not read; give the rules in Open MPI's classic format")
	case first == "tutti":
		s.fail("these rules are Tutti's already; use them as they are")
	}
	return 1
}

func (s *scanner) lineGoesOn() bool { return len(s.words) > 0 && s.words[0].line == s.line }
