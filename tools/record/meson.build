subdir('exact')
subdir('probes')
