"""What is known of a kernel: its loops, its pointers, and how its threads differ."""
