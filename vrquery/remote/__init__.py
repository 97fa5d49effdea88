"""The gRPC client and the message conversions."""
