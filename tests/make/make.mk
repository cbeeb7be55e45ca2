ifneq ($(IS_X86_64),)
APT_TEST += gcc-aarch64-linux-gnu libc6-dev-arm64-cross
endif
