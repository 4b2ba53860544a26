"""From circuits to Counts: qubit choice, Aer, samplers and Runtime jobs."""
