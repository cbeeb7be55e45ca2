# An unpacked Chromium finds only the fonts that are installed.
APT_TEST += fontconfig-config qemu-user valgrind
PIP_TEST += cryptography==51.0.1 hypothesis==6.177.3 jsonschema==4.26.0 kyber-py==1.2.0 \
    pytest==9.2.0 pytest-xdist==3.9.0

include $(sort $(wildcard tests/*/*.mk))
