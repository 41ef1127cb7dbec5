record_ended_sources = files(
  'ended_profiles.c',
  'interval_folding.c',
  'interval_totals.c',
)
