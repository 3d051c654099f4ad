// Package fault holds the kinds of error that every layer reports and that package tutti exports.
package fault

import (
	"errors"
	"fmt"
	"syscall"
)

// The kinds. Package tutti documents them.
var (
	ErrArgument = errors.New("bad argument")
	ErrClosed   = errors.New("communicator is closed")
	ErrNoMemory = errors.New("out of shared memory")
	ErrMismatch = errors.New("ranks disagree")
	ErrLost     = errors.New("rank lost")
	ErrBroken   = errors.New("communicator is broken")
	ErrAborted  = errors.New("job aborted")
)

// ErrCalls is the ErrMismatch of ranks that made different calls. Its text is a whole sentence that names both.
var ErrCalls = New(ErrMismatch, "calls differ")

// ErrDescriptors is the ErrBroken of a rank that can open no more files or sockets.
var ErrDescriptors = New(ErrBroken, "out of descriptors")

// Shortage returns an ErrDescriptors if that is what err comes down to, and otherwise nil. Its text follows a rank's name.
func Shortage(err error) error {
	var limit syscall.Rlimit
	switch {
	case errors.Is(err, syscall.EMFILE) && syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) == nil:
		return New(ErrDescriptors, "has run out of file descriptors, of which it may have %d; raise ulimit -n", limit.Cur)
	case errors.Is(err, syscall.ENFILE):
		return New(ErrDescriptors, "has run out of file descriptors, as has its whole host; raise fs.file-max")
	}
	return nil
}

type kindError struct {
	kind error
	text string
}

func (e *kindError) Error() string { return e.text }
func (e *kindError) Unwrap() error { return e.kind }

// New returns an error that says only the formatted text, and is of the given kind for errors.Is.
func New(kind error, format string, args ...any) error {
	return &kindError{kind, fmt.Sprintf(format, args...)}
}

// Argument is New for the commonest kind.
func Argument(format string, args ...any) error { return New(ErrArgument, format, args...) }

// A RankError is a failure that one rank of the job brought about.
type RankError struct {
	Rank int    // in the world
	Host string // where it runs
	Err  error
}

func (e *RankError) Error() string {
	switch calls := errors.Is(e.Err, ErrCalls); {
	case calls && e.Host == "":
		return e.Err.Error()
	case calls:
		return fmt.Sprintf("%v (rank %d is on %s)", e.Err, e.Rank, e.Host)
	}
	return fmt.Sprintf("rank %d on %s %v", e.Rank, e.Host, e.Err)
}

func (e *RankError) Unwrap() error { return e.Err }

// A Code is a kind in the form in which it passes between processes.
type Code uint32

var kinds = [...]error{nil, ErrBroken, ErrLost, ErrMismatch, ErrAborted, ErrNoMemory, ErrCalls}

// CodeOf returns the kind of error that other ranks should see when this one fails with err. It is 0 for nil.
func CodeOf(err error) Code {
	if err == nil {
		return 0
	}
	for code := len(kinds) - 1; code > 1; code-- {
		if errors.Is(err, kinds[code]) {
			return Code(code)
		}
	}
	return 1
}

// Kind undoes CodeOf. An unknown code is a failure like any other.
func (c Code) Kind() error {
	if int(c) >= len(kinds) {
		return ErrBroken
	}
	return kinds[c]
}
