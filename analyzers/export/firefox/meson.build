export_firefox_sources = files(
  'deferred_text.c',
  'firefox.c',
  'firefox_counters.c',
  'firefox_markers.c',
  'firefox_tables.c',
)
