# The lower half of libmmprof, which analyzers/ builds.
decoder_sources = files(
  'ahead.c',
  'calls.c',
  'choice.c',
  'data.c',
  'encoding.c',
  'error.c',
  'formats.c',
  'inflow.c',
  'inputs.c',
  'lines.c',
  'mm/arguments.c',
  'mm/events.c',
  'mm/file.c',
  'mm/index.c',
  'mm/labels.c',
  'mm/metadata.c',
  'mm/pass.c',
  'mm/reader.c',
  'mm/stacks.c',
  'mm/strings.c',
  'model.c',
  'names.c',
  'parallel.c',
  'paths.c',
  'progress.c',
  'raw_records.c',
  'rustc.c',
  'sample_tally.c',
  'source.c',
  'temporary.c',
  'timeline.c',
  'visit.c',
  'workers.c',
)

subdir('elf')
decoder_needs = [elf_dep, dependency('icu-uc', include_type: 'system')]

subdir('dlang')
subdir('dwarf')
subdir('perf')
subdir('perf/fields')
subdir('symbols')
