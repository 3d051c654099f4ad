package config

import "time"

// BenchBudget is how long a benchmark times each cell, unless it is told otherwise.
const BenchBudget = 30 * time.Millisecond

// ResultsVersion is that of saved benchmark results. It rises when a field goes or changes its meaning.
// A new field leaves it alone.
const ResultsVersion = 1
