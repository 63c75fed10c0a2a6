"""Choosing the champion, the registry, and the HTTP server."""
