"""From records to the learner: their order, samples, true labels and ages."""
