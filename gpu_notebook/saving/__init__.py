"""Files of tapes and of weights. Both are safetensors files, and neither uses pickle."""
