analyzers_sources += files(
  'cut.c',
  'draft.c',
  'edit.c',
  'provenance.c',
  'recover.c',
  'roster.c',
)
