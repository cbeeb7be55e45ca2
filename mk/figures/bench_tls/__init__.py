"""`make bench-tls`: the proxy beside haproxy, on loopback."""
