"""Certificates. Nothing here imports a solver or reads its cache: all is recomputed from the data."""
