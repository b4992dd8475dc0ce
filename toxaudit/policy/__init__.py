"""Internal: policy files, daily impact, tuning and the gate."""
