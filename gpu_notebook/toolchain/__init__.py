"""Running clang, and the build cache."""
