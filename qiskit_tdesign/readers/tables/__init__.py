"""Tables from CSV, Excel, DataFrames and records: read as cells, then mapped by their columns."""
