"""lakepack's benchmarks, each a race against its peers on the same machine."""
