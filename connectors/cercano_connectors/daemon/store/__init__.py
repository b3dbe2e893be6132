"""What the daemon keeps in Kafka: the manifest, the chunks of models, and the journal."""
