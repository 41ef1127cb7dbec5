edit_sources = files(
  'cut.c',
  'edit.c',
  'event_copier.c',
  'provenance.c',
  'recover.c',
  'stack_copier.c',
)
