"""CSR and CSC matrices, which compiled code holds as their tensors."""

from tenfold.translate.sparse import arithmetic, structure  # noqa: F401
