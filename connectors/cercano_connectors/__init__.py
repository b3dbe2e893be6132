"""Everything that touches the outside: files, Kafka, HTTP and the command line."""
