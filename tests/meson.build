if meson.is_cross_build()
  build_tests = false
  subdir_done()
endif

cmocka = dependency('cmocka', required: get_option('tests'))
python = find_program('python3', required: get_option('tests'))
build_tests = (cmocka.found() and python.found()
               and add_languages('cpp', native: false, required: get_option('tests')))
if not build_tests
  subdir_done()
endif

# A version manager's python3 is a script, which takes longer to start than many tests take to run.
python = find_program(
  run_command(python, '-c', 'import sys; print(sys.executable)', check: true).stdout().strip())

subdir('unit')
subdir('e2e')
subdir('machines')
subdir('fuzz')
subdir('bench')
