"""How far from a design: by the moments of counts, and by the overlaps of pairs of circuits."""
