"""The built-in ops: validation, kernel selection, references and cases."""
