"""What only the teaching pages need."""
