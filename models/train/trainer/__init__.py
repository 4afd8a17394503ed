"""Fits, quantizes and exports SmallNet, from what `layerguard dataset` writes."""
