export_chrome_sources = files(
  'chrome.c',
  'chrome_records.c',
  'chrome_samples.c',
)
