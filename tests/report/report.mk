APT_TEST += chromium
PIP_TEST += markdown-it-py==4.4.0 playwright==1.66.1
