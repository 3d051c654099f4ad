package shm

// pull takes frames from a peer while a request may want them or, if greedy, while there are any.
func (e *endpoint) pull(l *link, greedy bool) {
	if l.in.bytes == nil {
		address := e.directory[e.node.Rank*e.node.Size+l.local].Load()
		if address == 0 {
			return
		}
		l.in.ring = ringAt(e.node.Segment, address)
	}
	for greedy || l.Wanted() {
		frame := l.in.peek()
		if frame == nil {
			return
		}
		l.Feed(frame)
		l.in.consume(len(frame))
		e.node.Mail(l.local).Ring()
		e.moved = true
	}
}
