counters_sources = files('clock.c', 'counter.c', 'cpu.c', 'meter.c', 'system_call.c')
if host_machine.system() == 'linux'
  counters_sources += files('core_kinds.c', 'event_counter.c', 'event_names.c', 'perf_counter.c',
                            'trials.c', libpfm.found() ? 'pfm.c' : 'pfm_absent.c')
else
  counters_sources += files('perf_counter_absent.c')
endif
