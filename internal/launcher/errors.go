package launcher

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tutti/tutti/internal/fault"
)

// Protocol changes whenever the messages of start-up or the contents of the segment do.
const Protocol = 5

// OtherVersion is the error for a rank with another Protocol.
func OtherVersion(rank int) error {
	return fault.New(fault.ErrMismatch, "ranks 0 and %d were built with versions of Tutti that cannot work together", rank)
}

// Disagreement is the error for a rank whose setting differs from that of rank 0.
func Disagreement(name, ofRankZero, value string, rank int) error {
	return fault.New(fault.ErrMismatch, "%s is %q on rank 0 but %q on rank %d; it must be the same on all", name, ofRankZero, value, rank)
}

func nameMissing(size int, there func(rank int) bool) string {
	const named = 8
	var ranks []string
	for rank := range size {
		if !there(rank) {
			ranks = append(ranks, fmt.Sprint(rank))
		}
	}
	switch {
	case len(ranks) == 0 || len(ranks) == size:
		return "the others"
	case len(ranks) == 1:
		return "rank " + ranks[0]
	case len(ranks) > named:
		return fmt.Sprintf("ranks %s and %d more", strings.Join(ranks[:named], ", "), len(ranks)-named)
	}
	return "ranks " + strings.Join(ranks, ", ")
}

// WithTimeout returns a context for start-up, whose end [GaveUp] can explain.
func WithTimeout(ctx context.Context, after time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, after, timeout(after))
}

// A timeout is the cause of a context that TUTTI_START_TIMEOUT has ended.
type timeout time.Duration

func (t timeout) Error() string { return time.Duration(t).String() }

// GaveUp explains a wait that ctx ended.
func GaveUp(ctx context.Context, awaited string) error {
	if t, ok := errors.AsType[timeout](context.Cause(ctx)); ok {
		return fault.New(fault.ErrLost, "waited %v for %s; every rank must call Init, as the same user and with any "+
			"TUTTI_JOB_KEY the same (TUTTI_START_TIMEOUT sets the wait)", t, awaited)
	}
	return fmt.Errorf("waiting for %s: %w", awaited, ctx.Err())
}

// ErrRecord is the error for a record that cannot be decoded.
var ErrRecord = errors.New("a node's record is damaged")
