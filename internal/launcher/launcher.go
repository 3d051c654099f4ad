package launcher

import (
	"context"
	"fmt"
)

// A Launcher is how the ranks of a job reach each other before they have anything better.
type Launcher interface {
	// Fence publishes this rank's record, if it has one, and returns when all ranks have called it.
	// If any rank passes a failure, all get an error.
	Fence(ctx context.Context, record []byte, failure error) error
	// Get returns the record that a rank published at the last Fence. It may wait for ever if that rank has left.
	Get(ctx context.Context, rank int) ([]byte, error)
	// Close waits, while ctx lasts, for ranks that still need this one to answer them.
	Close(ctx context.Context)
}

// An Aborter is a Launcher that can end all the job's ranks, and that might not if one just exited.
type Aborter interface{ Abort() }

// StatusAborted is the exit status of a rank that aborts. By it `tutti run --keep-going` knows to end the other ranks.
// Shells, sysexits.h and container runtimes give it no meaning.
const StatusAborted = 86

// A Supervisor is an Aborter that hears when a rank leaves. A rank that cannot start must abort, since its fence
// would not end all the others.
type Supervisor interface {
	Aborter
	Leave()
}

// ofRank is a rank's own failure as the others hear of it.
func ofRank(rank int, failure error) error { return fmt.Errorf("rank %d: %w", rank, failure) }
