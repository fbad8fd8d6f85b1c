"""Times stridegen beside its peers and the memory floor. See docs/performance.md."""
