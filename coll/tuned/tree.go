package tuned

const nobody = -1

// A tree is a rank's place in a tree of all ranks. A reduction keeps its order if each subtree is a run of ranks, and
// the run of each child adjoins what the rank and its earlier children cover.
type tree struct {
	parent   int
	children []int // those with the least to do first
}

// newTree returns one of the builder's trees, with no parent or children yet.
func (b *builder) newTree(which int) *tree {
	t := &b.trees[which]
	t.parent, t.children = nobody, t.children[:0]
	return t
}

// passDown takes data from the parent, and hands it to the children.
func (b *builder) passDown(t *tree, data span) {
	if t.parent != nobody {
		b.receive(t.parent, data)
	}
	for i := len(t.children) - 1; i >= 0; i-- {
		b.send(t.children[i], data)
	}
}

// reduceUp reduces into sum this rank's input and the children's results, and hands that to the parent.
func (b *builder) reduceUp(t *tree, sum, input span) {
	for _, child := range t.children {
		b.absorb(sum, input, child)
		input = sum
	}
	if t.parent != nobody {
		b.send(t.parent, input)
	}
}

// treeBcast is a bcast down a tree, in a pipeline of so many segments.
func (b *builder) treeBcast(t *tree, segments int) {
	for i := range segments {
		b.passDown(t, b.part(b.Dst.Span, i, segments))
	}
}

// treeReduce is a reduce up a tree, in a pipeline of so many segments.
func (b *builder) treeReduce(t *tree, segments int) {
	sums := b.segmentSlots(inFlight, b.Src.N, segments)
	for i := range segments {
		input := b.part(b.Src.Span, i, segments)
		if t.parent == nobody {
			b.reduceUp(t, b.part(b.Dst.Span, i, segments), input)
		} else {
			b.reduceUp(t, sums.take(input.N), input)
		}
	}
}
