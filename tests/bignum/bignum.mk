TEST_PROGRAMS += bignum-driver
bignum-driver_SOURCES := tests/bignum/driver.c $(BIGNUM_SOURCES)

# The same with 32-bit limbs, as on a machine whose compiler has no 128-bit integers.
TEST_TARGETS += $(BUILD)/tests/bignum-driver-32
$(BUILD)/tests/bignum-driver-32: $(bignum-driver_SOURCES) $(BUILD)/tests/bignum-driver
	$(call step,CC,$@) $(CC) $(C_LANGUAGE) $(CFLAGS) $(SANITIZERS) $(COMMON_FLAGS) $(LDFLAGS) \
	    -U__SIZEOF_INT128__ $(filter %.c,$^) -o $@
