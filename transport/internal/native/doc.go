// Package native is the Go side of the drivers in C. Each implements device.h, and loads its library at run time,
// so that one program starts on nodes that lack it.
package native
