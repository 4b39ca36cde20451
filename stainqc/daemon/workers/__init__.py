"""Where jobs run: the order, the job itself, the processes that carry it out, and executors."""
