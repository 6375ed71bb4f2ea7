"""Public files and tables from other projects, which lie beside the clone if they are there."""

from support.program import PROJECT

CORPUS = PROJECT.parent / "shared" / "corpus"


def corpus_names(folder, pattern):
    """For parametrizing a test. Never empty, so that the `corpus` fixture can give its notice."""
    base = CORPUS / folder
    return sorted(str(path.relative_to(base)) for path in base.glob(pattern)) or ["absent"]
