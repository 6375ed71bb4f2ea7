"""What the end-to-end tests share. docs/testing.md is the guide."""
