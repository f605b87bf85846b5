"""Many checks at once: reading `ports.yaml`, running its checks, and the table that ends them."""
