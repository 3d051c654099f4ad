package tuned

// knomial: ranks form teams of k, the teams' leaders form teams of k, and so on. The root leads every team that it is
// in, and the lowest rank each other one. Ranks are not renumbered from the root, so each subtree is a run of ranks:
// a reduction keeps its order, and a subtree's blocks lie side by side, whatever the root.
//
// Limits: messages are not segmented. Inner ranks of a gather or scatter hold their subtree's blocks in scratch.
// Source: the binomial trees of Thakur, Rabenseifner and Gropp, "Optimization of collective communication operations
//         in MPICH", 2005, with any radix.
// Cost:   log_k p rounds. Bcast and reduce move (k-1)n at the root in each; gather and scatter, p-1 blocks in all.

func knomialBcast(b *builder) { b.treeBcast(b.knomial(b.parameter).tree(b), 1) }

func knomialReduce(b *builder) { b.treeReduce(b.knomial(b.parameter).tree(b), 1) }

func knomialGather(b *builder) {
	k := b.knomial(b.parameter)
	if b.Rank != b.Root {
		k.gather(b, k.room(b, b.Src.N), b.Src.Span)
		return
	}
	all := b.joined(b.Dst)
	k.gather(b, all, b.Src.Span)
	if b.Dst.Scattered() {
		b.deliver(0, b.Size, all.Span)
	}
}

func knomialScatter(b *builder) {
	k := b.knomial(b.parameter)
	if b.Rank != b.Root {
		k.scatter(b, k.room(b, b.Dst.N), b.Dst.Span)
		return
	}
	all := b.joined(b.Src)
	if b.Src.Scattered() {
		for i := range b.Size {
			b.copy(all.Block(i), b.Src.Block(i))
		}
	}
	k.scatter(b, all, b.Dst.Span)
}

type knomial struct{ size, root, radix int }

func (b *builder) knomial(radix int) knomial { return knomial{b.Size, b.Root, radix} }

// leader returns who leads the run of the given width that a rank is in.
func (k knomial) leader(rank, width int) int {
	if rank/width == k.root/width {
		return k.root
	}
	return rank - rank%width
}

// width returns that of the widest run that a rank leads.
func (k knomial) width(rank int) int {
	width := 1
	for width < k.size && k.leader(rank, width*k.radix) == rank {
		width *= k.radix
	}
	return width
}

func (k knomial) subtree(rank int) (from, to int) {
	width := k.width(rank)
	from = rank - rank%width
	return from, min(from+width, k.size)
}

func (k knomial) tree(b *builder) *tree {
	t, widest := b.newTree(0), k.width(b.Rank)
	if b.Rank != k.root {
		t.parent = k.leader(b.Rank, widest*k.radix)
	}
	for width := 1; width < widest; width *= k.radix {
		own, team := b.Rank-b.Rank%width, b.Rank-b.Rank%(width*k.radix)
		for child := own - width; child >= team; child -= width {
			t.children = append(t.children, child)
		}
		for child := own + width; child < min(team+width*k.radix, k.size); child += width {
			t.children = append(t.children, child)
		}
	}
	return t
}

// room returns a vector with blocks of n bytes, of which only those of this rank's subtree exist, in scratch.
func (k knomial) room(b *builder, n int) vector {
	from, to := k.subtree(b.Rank)
	return vector{Span: b.scratch((to-from)*n).Slice(-from*n, (k.size-from)*n), Count: k.size, Unit: 1}
}

// gather collects the blocks of this rank's subtree in all, and hands them to the parent.
func (k knomial) gather(b *builder, all vector, own span) {
	t := k.tree(b)
	if len(t.children) == 0 {
		b.send(t.parent, own)
		return
	}
	b.copy(all.Block(b.Rank), own)
	for _, child := range t.children {
		b.receive(child, all.Blocks(k.subtree(child)))
	}
	if t.parent != nobody {
		b.send(t.parent, all.Blocks(k.subtree(b.Rank)))
	}
}

// scatter is gather backwards.
func (k knomial) scatter(b *builder, all vector, own span) {
	t := k.tree(b)
	if len(t.children) == 0 {
		b.receive(t.parent, own)
		return
	}
	if t.parent != nobody {
		b.receive(t.parent, all.Blocks(k.subtree(b.Rank)))
	}
	for i := len(t.children) - 1; i >= 0; i-- {
		b.send(t.children[i], all.Blocks(k.subtree(t.children[i])))
	}
	b.copy(own, all.Block(b.Rank))
}
