package main

import (
	"testing"

	"github.com/tutti/tutti/transport"
	"github.com/tutti/tutti/transport/transporttest"
)

func TestMailboxIsATransport(t *testing.T) {
	transporttest.Run(t, func(_ *testing.T, size int) []transport.Transport { return connect(size) })
}
