"""The games that an implementation is put through."""
