"""The paper's feature vectors at scale."""
