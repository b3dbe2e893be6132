"""From the cells of a table to the columns and values of a model."""
