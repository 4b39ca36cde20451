"""`stainqc train ink`."""

from stainqc.learn import training_command

train = training_command("ink")
