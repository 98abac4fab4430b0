"""The scalar IR: what one thread does, in SSA form, with pointers as integers."""
