rules:
  style:
    # Patterns and reasons are not broken across lines.
    line-length:
      level: ignore
