"""An example plugin for agentkit: parking spaces."""
