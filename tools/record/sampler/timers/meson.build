sampler_timers_sources = files(
  'timer_gaps.c',
  'timer_process.c',
  'timer_reader.c',
  'timer_source.c',
)
