package tutti

import (
	"context"

	"github.com/tutti/tutti/internal/engine/p2p"
	"github.com/tutti/tutti/internal/fault"
	"github.com/tutti/tutti/internal/kernel/element"
	"github.com/tutti/tutti/internal/network"
)

// A receive with AnySource or AnyTag matches messages from all ranks, or with all tags.
const (
	AnySource = network.Any
	AnyTag    = network.Any
)

// A Status describes the message that a receive matched. Without one, its Source is AnySource.
type Status struct {
	Source int
	Tag    int
	Count  int // of elements
}

// noStatus is that of a receive without a message.
var noStatus = Status{Source: AnySource, Tag: AnyTag}

// Send sends src to a rank, with a tag that is not negative. It returns once src may be reused. A long message needs
// the other rank to be inside some call and, if it would bring what that rank holds unasked above 64 MiB, in [Recv].
// Messages to one rank match receives in the order of sending.
func Send[T any](ctx context.Context, c *Comm, src []T, to, tag int) error {
	_, err := exchange[T](ctx, c, &p2p.Message{Peer: to, Tag: tag, Data: element.Bytes(src)}, nil)
	return c.explain("send", err)
}

// Recv waits for a message with the given source and tag, and puts it at the start of dst. If dst is too short,
// the error is [ErrArgument], the status says what is needed, and the message stays for the next Recv.
//
// If the context ends before a message comes, Recv returns its error and the communicator stays usable. A message that
// has begun to arrive gets another second to finish.
func Recv[T any](ctx context.Context, c *Comm, dst []T, from, tag int) (Status, error) {
	status, err := exchange[T](ctx, c, nil, &p2p.Message{Peer: from, Tag: tag, Data: element.Bytes(dst)})
	return status, c.explain("recv", err)
}

// SendRecv does a [Recv] and a [Send] at the same time, with one tag. If dst is too short, src has still been sent.
func SendRecv[T any](ctx context.Context, c *Comm, dst, src []T, from, to, tag int) (Status, error) {
	status, err := exchange[T](ctx, c,
		&p2p.Message{Peer: to, Tag: tag, Data: element.Bytes(src)},
		&p2p.Message{Peer: from, Tag: tag, Data: element.Bytes(dst)})
	return status, c.explain("sendrecv", err)
}

func exchange[T any](ctx context.Context, c *Comm, out, in *p2p.Message) (Status, error) {
	info, err := elementOf[T](c.engine())
	if err == nil {
		err = checkMessages(out, in, c.Size())
	}
	if err != nil {
		return noStatus, err
	}
	length, err := c.engine().Exchange(ctx, out, in)
	if err != nil || in == nil {
		return noStatus, err
	}
	size := max(1, info.Size)
	status := Status{Source: in.Peer, Tag: in.Tag, Count: (length + size - 1) / size}
	switch {
	case length > len(in.Data):
		err = fault.Argument("the message from rank %d has %d elements, but len(dst) is %d; receive it into a longer slice",
			in.Peer, status.Count, len(in.Data)/size)
	case length != status.Count*size:
		err = fault.New(fault.ErrMismatch, "the message from rank %d has %d bytes, which is no whole number of %v; "+
			"send and receive the same type", in.Peer, length, info.Go)
	}
	return status, err
}

func checkMessages(out, in *p2p.Message, size int) error {
	switch {
	case out != nil && uint(out.Peer) >= uint(size):
		return notARank("the destination", out.Peer, size)
	case out != nil && out.Tag < 0:
		return fault.Argument("the tag is %d; a message's tag cannot be negative", out.Tag)
	case in == nil:
		return nil
	case in.Peer != AnySource && uint(in.Peer) >= uint(size):
		return notARank("the source", in.Peer, size)
	case in.Tag < 0 && in.Tag != AnyTag:
		return fault.Argument("the tag is %d; it must be AnyTag or not negative", in.Tag)
	case out != nil && overlap(out.Data, in.Data):
		return fault.Argument("dst and src overlap; pass separate buffers")
	}
	return nil
}
