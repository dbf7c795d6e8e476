"""The few operations that differ between devices. Everything above them is shared, and so tested on a CPU."""
