from e2e.swap.conftest import folder, local, new_folder  # noqa: F401
