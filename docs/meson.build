subdir('examples')
subdir('man')
