"""Where the service listens unless told otherwise."""

GRPC_PORT = 50051
WEB_PORT = 8050
