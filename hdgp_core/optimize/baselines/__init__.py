"""Published methods, and the plain GP that the lesson takes apart, to compare against."""
