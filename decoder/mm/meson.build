mm_sources = files(
  'counts.c',
  'event_arguments.c',
  'events.c',
  'index.c',
  'labels.c',
  'pages.c',
  'pass.c',
  'reader.c',
  'stacks.c',
  'strings.c',
  'sums.c',
  'truncate.c',
)
