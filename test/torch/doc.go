// Package torch tests the backend for torch.distributed: it runs python/tests, and jobs on several hosts.
package torch
