"""Internal: sampling design, sorted rows, intervals and paired differences. It takes arrays, and knows no metric."""
