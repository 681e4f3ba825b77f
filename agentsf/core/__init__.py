"""What every layer shares: errors, series, the method seam, windows and scores."""
