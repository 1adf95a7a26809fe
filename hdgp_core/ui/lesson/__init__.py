"""What the teaching pages show."""
