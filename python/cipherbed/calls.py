"""An installation has calls.pyi beside this file, made from the operations' descriptions."""


class Calls:
    """To a type checker or an editor, it has a typed attribute for each operation."""
