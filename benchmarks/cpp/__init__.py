"""The C++ API beside JAX and beside PyTensor, on three of the models."""
