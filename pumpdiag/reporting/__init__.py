"""Results to tables, figures and HTML."""
