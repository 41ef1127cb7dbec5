format_sources = files(
  'extent.c',
)
