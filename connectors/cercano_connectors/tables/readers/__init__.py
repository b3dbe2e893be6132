"""One reader for each file format. `tables.reading` chooses among them."""
