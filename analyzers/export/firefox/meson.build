export_firefox_sources = files(
  'deferred_text.c',
  'firefox.c',
  'firefox_counters.c',
  'firefox_markers.c',
  'firefox_metadata.c',
  'firefox_schemas.c',
  'firefox_tables.c',
  'firefox_tables_json.c',
)
