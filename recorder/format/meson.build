format_sources = files(
  'extent.c', 'triggers.c',
)
