"""One batch of queries chosen blind, the fitters that read it, and the audit of their rule."""
