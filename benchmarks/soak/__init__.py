"""Endurance: the daemon under kills, faults and outages."""
