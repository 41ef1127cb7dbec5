record_missing_sources = files(
  'expected_profiles.c',
  'missing_profile.c',
  'polling.c',
  'watcher.c',
)
