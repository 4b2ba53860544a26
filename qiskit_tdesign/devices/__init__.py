"""What a backend offers: qubits, gates, noise and cost."""
