// Package verify has only tests. They prove that every algorithm of coll/sm, coll/tuned and coll/hier gives each rank the
// right contributions and cannot deadlock, and they run the plans.
package verify
