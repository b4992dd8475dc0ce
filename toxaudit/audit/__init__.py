"""Internal: data and operating points in; tables, comparisons and findings out."""
