"""Devices, memory, the clock and weights: what any model needs of the machine."""
