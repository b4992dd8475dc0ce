"""Internal: what is measured on one model's scores: ranking, rates and calibration."""
