"""Files that are written so that nothing is lost, and the versioned documents kept in them."""
