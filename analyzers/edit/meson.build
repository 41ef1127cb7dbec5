edit_sources = files(
  'edit.c',
  'event_copier.c',
  'provenance.c',
  'stack_copier.c',
  'sums_copier.c',
)
