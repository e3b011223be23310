"""Training networks under a shift, and searching for one."""
