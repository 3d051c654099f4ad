package board

import "github.com/tutti/tutti/mpool"

// window returns this port's mapping of a peer's extent.
func (p *Port) window(e mpool.Extent) (_ []byte, err error) {
	mem, ok := p.windows[e]
	if !ok {
		if mem, err = p.group.Segment.Map(e); err != nil {
			return nil, err
		}
		if p.windows == nil {
			p.windows = map[mpool.Extent][]byte{}
		}
		p.windows[e] = mem
	}
	return mem, nil
}

// trimWindows runs between calls. Nobody says when an extent is freed, so the windows are closed when there are
// many. A stale one holds addresses but no memory.
func (p *Port) trimWindows() {
	const perPeer, spare = 4, 64
	if len(p.windows) > perPeer*p.size+spare {
		p.closeWindows()
	}
}

func (p *Port) closeWindows() {
	for _, mem := range p.windows {
		_ = p.group.Segment.Unmap(mem) // fails only for what is not mapped
	}
	clear(p.windows)
}
