// Package transport is the interface to point-to-point messages. Implement a [Transport], and package coll/tuned runs
// collectives over it. Package transporttest checks one.
//
// The packages below this one are Tutti's own transports, which TUTTI_TRANSPORT chooses among.
package transport

import "sync/atomic"

// A Transport moves messages between the ranks of a job. No method blocks, except that Forget may wait for a device
// to let go of a buffer. A module calls it from one goroutine at a time.
//
// A receive matches a message of the same context and tag from its peer. Of those that could match, the first to be
// sent goes to the first to be received.
type Transport interface {
	// Send starts a request that is done once Data may be reused. That may be only when the peer has received it.
	// The message then arrives without further calls by this rank.
	Send(*Request) error
	// Receive starts a request that is done when a message has filled the start of Data, or has proved too long for it.
	// That is no Err: the request gets the message's Length and Label, from which a module explains it.
	Receive(*Request)
	// Poll advances the requests that have been started. A rank calls it again and again while it waits.
	Poll()
	// Forget drops the requests of a context, whose buffers it touches no more, and its unreceived messages.
	// The context is never used again. The cause is nil for an orderly close. A transport that passes it on, as the
	// Err of other ranks' requests, spares them a wait.
	Forget(context uint64, cause error)
}

// A Request is a send or a receive. From its start until it is done or forgotten, it belongs to the transport.
type Request struct {
	Context uint64 // keeps groups apart
	Peer    int    // the other rank
	Tag     int    // not negative
	Data    []byte
	// Label travels with a message and plays no part in matching. A receive sets it to the message's. It says which
	// call the message is part of, so ranks that disagree get an error in place of wrong data.
	Label  [2]uint64
	Length int         // a receive sets it to the message's
	Err    error       // why a request that is done has failed
	Done   atomic.Bool // the transport sets it last
	State  any         // for the transport's own use
}

// A Component is one of Tutti's own transports. Only Tutti can open it.
type Component interface {
	// String returns its name in TUTTI_TRANSPORT.
	String() string

	sealed()
}
