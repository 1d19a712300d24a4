"""Run the kernels: seeds, chunks, threads, stopping, progress and merging."""
