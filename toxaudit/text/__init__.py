"""Internal: cleaning, identity terms and subjectivity."""
