package tuned

// dissemination: in each round a rank signals the k-1 ranks that are 1, 2, … strides ahead of it round the circle, and
// hears from those as far behind. The stride grows k times a round, so in the end each has heard, at some remove, of all.
//
// Limits: none.
// Source: Hensgen, Finkel and Manber, "Two algorithms for barrier synchronization", 1988.
// Cost:   log_k p rounds of k-1 empty messages.

func disseminationBarrier(b *builder) {
	for stride := 1; stride < b.Size; stride *= b.parameter {
		for d := stride; d < min(stride*b.parameter, b.Size); d += stride {
			b.send(b.next(d), span{})
			b.receive(b.next(-d), span{})
		}
		b.fence()
	}
}
