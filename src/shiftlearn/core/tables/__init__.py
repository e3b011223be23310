"""Tables in memory: what their cells mean, and which of their columns are which inputs."""
