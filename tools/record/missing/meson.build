record_missing_sources = files(
  'expected_profiles.c',
  'missing_profile.c',
  'perf_events.c',
  'polling.c',
  'watcher.c',
)
