package tuned

// binary_tree: segments flow through a search tree of the ranks. The root has the lower ranks on one side and the higher
// on the other, and each such run hangs from its middle, so a reduction keeps its order whatever the root.
//
// Limits: an inner rank's link carries the data twice, and that of a leaf is idle in one direction.
// Source: folklore.
// Cost:   with s segments, 2(log p + s - 1)(α + nβ/s), and nγ/s more in each if it reduces.

func binaryTreeBcast(b *builder) { b.treeBcast(b.binaryTree(), b.segments(b.Dst.N, 1)) }

func binaryTreeReduce(b *builder) { b.treeReduce(b.binaryTree(), b.segments(b.Src.N, 1)) }

func (b *builder) binaryTree() *tree {
	t := b.newTree(0)
	from, to := 0, b.Size
	for top := b.Root; top != b.Rank; top = (from + to) / 2 {
		if t.parent = top; b.Rank < top {
			to = top
		} else {
			from = top + 1
		}
	}
	if from < b.Rank {
		t.children = append(t.children, (from+b.Rank)/2)
	}
	if b.Rank+1 < to {
		t.children = append(t.children, (b.Rank+1+to)/2)
	}
	return t
}
