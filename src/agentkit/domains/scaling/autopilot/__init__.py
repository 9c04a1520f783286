"""Autoscaling control loop: observation, decision, action and effect verification."""
