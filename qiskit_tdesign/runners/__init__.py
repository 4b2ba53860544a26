"""Each kind of backend behind one interface."""
