"""Simulator and Kubernetes backends, scaling policies and the autopilot."""
