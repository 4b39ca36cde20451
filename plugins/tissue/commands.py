"""`stainqc train tissue`."""

from stainqc.learn import training_command

train = training_command("tissue")
