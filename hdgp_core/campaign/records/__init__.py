"""A campaign's runs as the user gave them, and how new rows join them."""
