"""Layout, style, rules and every sentence in each language."""
