package main

// This links mpi_early.c into a build that has cgo.

// #cgo CFLAGS: -Wall -Wextra -Werror -Wno-unused-parameter
import "C"
