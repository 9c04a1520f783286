"""Scaling policies, which map observations to recommendations in backtests and live runs."""
