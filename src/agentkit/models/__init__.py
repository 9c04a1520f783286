"""Chat model access: the gateway, remote endpoints and the embedded model."""
