"""What all languages share: Module and Kernel, the rules for arguments, and the bound launch."""
