"""What compiled code is built from: the decorator, the vector type, bit intrinsics and threads."""
