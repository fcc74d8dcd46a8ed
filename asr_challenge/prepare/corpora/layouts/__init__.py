"""Every layout. Each module in this folder is one, and describes itself in its LAYOUT."""
