APT_TEST += nginx-light openssl valgrind
