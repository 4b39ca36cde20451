"""Quality: what the stages find and make, against labels or a known truth."""
