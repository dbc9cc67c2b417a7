"""What all stored results share: the format, safe names, lineage, ownership and migrations."""
