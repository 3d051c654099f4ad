package tutti

import (
	"context"

	"github.com/tutti/tutti/internal/engine"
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

// NoRank stands for a neighbour that is not there, as beyond the edge of a [Grid]. A message to or from it is done at
// once, and moves nothing.
const NoRank = p2p.Nobody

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
// A context that ends while it waits breaks the communicator.
func SendRecv[T any](ctx context.Context, c *Comm, dst, src []T, from, to, tag int) (Status, error) {
	status, err := exchange[T](ctx, c,
		&p2p.Message{Peer: to, Tag: tag, Data: element.Bytes(src)},
		&p2p.Message{Peer: from, Tag: tag, Data: element.Bytes(dst)})
	return status, c.explain("sendrecv", err)
}

// Isend starts a [Send], and returns at once. The request has src until it is done. If it cannot start, its Wait says why.
func Isend[T any](c *Comm, src []T, to, tag int) *Request {
	return startMessage[T](c, "isend", p2p.Send, p2p.Message{Peer: to, Tag: tag, Data: element.Bytes(src)})
}

// Irecv starts a [Recv], and returns at once. The request has dst until it is done, and [Request.Status] then describes
// the message. Receives match messages in the order in which they were started. If it cannot start, its Wait says why.
func Irecv[T any](c *Comm, dst []T, from, tag int) *Request {
	return startMessage[T](c, "irecv", p2p.Receive, p2p.Message{Peer: from, Tag: tag, Data: element.Bytes(dst)})
}

// Probe waits as [Recv] does, but only describes the message, as one of elements of type T. The next receive that
// names the status's Source and Tag gets it.
func Probe[T any](ctx context.Context, c *Comm, from, tag int) (Status, error) {
	in := p2p.Message{Peer: from, Tag: tag}
	info, err := checkMessages[T](c, nil, &in)
	if err != nil {
		return noStatus, c.explain("probe", err)
	}
	length, err := c.engine().Probe(ctx, &in)
	if err != nil {
		return noStatus, c.explain("probe", err)
	}
	status, err := describe(&in, length, info)
	return status, c.explain("probe", err)
}

// Iprobe is [Probe] without the wait: it reports whether such a message has come. It fails, as Probe would, once none
// can come because the ranks that could send it have closed or died.
func Iprobe[T any](c *Comm, from, tag int) (status Status, found bool, err error) {
	in := p2p.Message{Peer: from, Tag: tag}
	info, err := checkMessages[T](c, nil, &in)
	if err != nil {
		return noStatus, false, c.explain("iprobe", err)
	}
	length, found, err := c.engine().Iprobe(&in)
	if !found {
		return noStatus, false, c.explain("iprobe", err)
	}
	status, err = describe(&in, length, info)
	return status, true, c.explain("iprobe", err)
}

func exchange[T any](ctx context.Context, c *Comm, out, in *p2p.Message) (Status, error) {
	info, err := checkMessages[T](c, out, in)
	if err != nil {
		return noStatus, err
	}
	length, err := c.engine().Exchange(ctx, out, in)
	if err != nil || in == nil {
		return noStatus, err
	}
	return received(in, length, info)
}

func startMessage[T any](c *Comm, name string, role p2p.Role, m p2p.Message) *Request {
	t := &engine.Transfer{Name: name}
	if t.Add(role, m); role == p2p.Send {
		t.Element, t.Invalid = checkMessages[T](c, &m, nil)
	} else {
		t.Element, t.Invalid = checkMessages[T](c, nil, &m)
	}
	return (*Request)(c.engine().PrepareTransfer(t)).started()
}

// received is describe for a message that had to fit.
func received(in *p2p.Message, length int, info *element.Info) (Status, error) {
	status, err := describe(in, length, info)
	if length > len(in.Data) {
		err = fault.Argument("the message from rank %d has %d elements, but len(dst) is %d; receive it into a longer slice",
			in.Peer, status.Count, len(in.Data)/max(1, info.Size))
	}
	return status, err
}

func describe(in *p2p.Message, length int, info *element.Info) (status Status, err error) {
	size := max(1, info.Size)
	status = Status{Source: in.Peer, Tag: in.Tag, Count: (length + size - 1) / size}
	if length != status.Count*size {
		err = fault.New(fault.ErrMismatch, "the message from rank %d has %d bytes, which is no whole number of %v; "+
			"send and receive the same type", in.Peer, length, info.Go)
	}
	return status, err
}

func checkMessages[T any](c *Comm, out, in *p2p.Message) (*element.Info, error) {
	info, err := elementOf[T](c.engine())
	switch {
	case err != nil:
	case out != nil && !isPeer(out.Peer, c.Size()):
		err = notARank("the destination", out.Peer, c.Size())
	case out != nil && out.Tag < 0:
		err = fault.Argument("the tag is %d; a message's tag cannot be negative", out.Tag)
	case in == nil:
	case in.Peer != AnySource && !isPeer(in.Peer, c.Size()):
		err = notARank("the source", in.Peer, c.Size())
	case in.Tag < 0 && in.Tag != AnyTag:
		err = fault.Argument("the tag is %d; it must be AnyTag or not negative", in.Tag)
	case out != nil && overlap(out.Data, in.Data):
		err = fault.Argument("dst and src overlap; pass separate buffers")
	}
	return info, err
}

func isPeer(rank, size int) bool { return uint(rank) < uint(size) || rank == NoRank }
