"""The loop that takes slides from arrival to result, its executors and its metrics."""
