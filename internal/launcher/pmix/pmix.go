// Package pmix is a client of PMIx, as Open MPI's launchers and Slurm serve it. It loads the system's libpmix when it
// is first needed, and needs no header to build.
package pmix

// A Client is a rank's connection to its launcher. Its methods are those of a pmi.Client.
type Client struct{ Rank, Size int }
