analyzers_sources += files(
  'cut.c',
  'event_copier.c',
  'edit.c',
  'provenance.c',
  'recover.c',
  'stack_copier.c',
)
