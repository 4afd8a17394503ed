"""Fits, quantizes and exports layerguard's networks, from what `layerguard dataset` writes."""
